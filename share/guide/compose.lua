-- Fills the guide's pages in. In a page, a line that starts with % is Lua and {{...}} is a value; both see
-- what plan.lua and words.lua give. figure() marks a number that `tarn guide --test` checks, and keywords() gives
-- the search further words for the section that it stands in. A page that comes out blank is left out.
local read, site, own_pages = ...

local ORDER = {
    "index", "hardware", "account", "login", "first-job", "portal", "jobs", "partitions", "gpus", "interactive",
    "multi-node", "arrays", "checkpoint", "storage", "local-disk", "transfers", "internet", "modules", "conda",
    "containers", "apps", "endpoints", "architectures", "projects", "trouble", "help",
}

---@param name string
---@return table
local function module(name, ...)
    return assert(loadstring(read(name), "@" .. name))(...)
end

local words = module("words.lua")
local plan = module("plan.lua", site, words)

--- Lua that prints TEMPLATE, with the same line numbers.
---@param template string
---@return string
local function translate(template)
    return (template:gsub("([^\n]*)\n", function(line)
        if line:find("^%%") then
            return line:sub(2) .. "\n"
        end
        local code = (line .. "{{''}}"):gsub("(.-){{(.-)}}", function(text, value)
            return ("put(%q) put(%s) "):format(text, value)
        end)
        return code .. "put('\\n')\n"
    end))
end

--- Takes the marks of FIGURES out of TEXT. Returns the text, and the figures that it has, each with its line.
---@param text string
---@param figures table[]
---@return string, table[]
local function place_figures(text, figures)
    local placed, line = {}, 1
    local plain = text:gsub("([^\n]*)\n", function(row)
        row = row:gsub("\1(%d+)\2", function(number)
            placed[#placed + 1] = figures[tonumber(number)]
            placed[#placed].line = line
            return ""
        end)
        line = line + 1
        return row .. "\n"
    end)
    return plain, placed
end

---@param name string
---@param pages table[] those that the guide is known to have
---@return table|nil
local function fill(name, pages)
    local parts, figures, keywords = {}, {}, {}
    local scope = {site = site, pages = pages}
    -- KIND is a function of figures.sh, which gets the further arguments.
    function scope.figure(text, kind, ...)
        figures[#figures + 1] = {text = tostring(text), kind = kind, arguments = {...}}
        return "\1" .. #figures .. "\2" .. text
    end
    function scope.keywords(text)
        local so_far = table.concat(parts)
        keywords[so_far:match("^.*\n##+ ([^\n]*)") or so_far:match("# ([^\n]*)")] = text
    end
    function scope.put(value)
        parts[#parts + 1] = assert(value, name .. " names a value that the site lacks")
    end
    function scope.has(wanted)
        return words.find(pages, function(page) return page.name == wanted end) ~= nil
    end
    setmetatable(scope, {__index = function(_, key)
        for _, source in ipairs({plan, words, _G}) do
            if source[key] ~= nil then
                return source[key]
            end
        end
        error(name .. " names the unknown " .. key)
    end})
    setfenv(assert(loadstring(translate(read("pages/" .. name .. ".md")), "@" .. name)), scope)()
    local text, placed = place_figures(
        table.concat(parts):gsub(" +\n", "\n"):gsub("\n\n\n+", "\n\n"):gsub("^\n+", ""):gsub("\n\n$", "\n"), figures)
    return text ~= "" and {name = name, title = text:match("^# ([^\n]*)"), text = text, origin = name .. ".md",
        own = false, figures = placed[1] and placed, keywords = keywords} or nil
end

--- A page of the site's takes the place of tarn's of that name. Its others come before the last one.
---@param known table[]
---@return table[]
local function fill_all(known)
    local pages, own = {}, {}
    for _, page in ipairs(own_pages) do
        own[page.name] = page
    end
    for _, name in ipairs(ORDER) do
        pages[#pages + 1] = own[name] or fill(name, known)
        own[name] = nil
    end
    for _, page in ipairs(own_pages) do
        if own[page.name] then
            table.insert(pages, #pages, page)
        end
    end
    return pages
end

return {pages = fill_all(fill_all({})), diagram = module("diagram.lua", site, words)}
