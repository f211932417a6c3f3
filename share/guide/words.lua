-- Lists, numbers and a site's text, as the guide's pages write them.
local words = {}

local UNITS = {{86400, "day"}, {3600, "hour"}, {60, "minute"}, {1, "second"}}

--- What EACH gives for the items, where that is not nil or false.
---@param items table
---@param each function
---@return table
function words.map(items, each)
    local results = {}
    for _, item in ipairs(items) do
        results[#results + 1] = each(item) or nil
    end
    return results
end

---@param items table
---@param test function
---@return table
function words.filter(items, test)
    return words.map(items, function(item) return test(item) and item end)
end

---@param items table
---@param test function
---@return any
function words.find(items, test)
    return words.filter(items, test)[1]
end

---@param items string[]
---@param word string
---@return boolean
function words.among(items, word)
    return words.find(items, function(item) return item == word end) ~= nil
end

--- The items' values under KEY, each once.
---@param items table[]
---@param key string
---@return table
function words.distinct(items, key)
    local seen = {}
    return words.map(items, function(item)
        local value = item[key]
        local is_new = value and not seen[value]
        seen[value or ""] = true
        return is_new and value
    end)
end

---@param items string[]
---@param last string|nil the word before the last; "and" by default
---@return string
function words.list(items, last)
    return #items < 2 and (items[1] or "")
        or table.concat(items, ", ", 1, #items - 1) .. " " .. (last or "and") .. " " .. items[#items]
end

--- The same, with each as code.
---@param items string[]
---@param last string|nil
---@return string
function words.codes(items, last)
    return words.list(words.map(items, function(item) return "`" .. item .. "`" end), last)
end

--- Such as "1,000 files".
---@param number integer
---@param noun string
---@return string
function words.count(number, noun)
    local digits = ("%.0f"):format(number):reverse():gsub("(%d%d%d)", "%1,"):reverse():gsub("^,", "")
    return digits .. " " .. noun .. (number == 1 and "" or "s")
end

--- Such as "1 day 12 hours".
---@param seconds integer
---@return string
function words.span(seconds)
    return table.concat(words.map(UNITS, function(unit)
        local whole = math.floor(seconds / unit[1])
        seconds = seconds % unit[1]
        return whole > 0 and words.count(whole, unit[2])
    end), " ")
end

--- As Slurm reads it, in whole minutes.
---@param seconds integer
---@return string
function words.clock(seconds)
    local minutes = math.ceil(seconds / 60)
    local days, hours = math.floor(minutes / 1440), math.floor(minutes / 60) % 24
    return (days > 0 and ("%d-%02d"):format(days, hours) or hours) .. (":%02d:00"):format(minutes % 60)
end

--- Markdown that shows TEXT as it is, on one line.
---@param text string
---@return string
function words.plain(text)
    local line = text:gsub("[%s%c]+", " "):gsub("^ ", ""):gsub(" $", "")
    if line:find("^https?://[^ <>|]+$") then
        return "<" .. line .. ">"
    end
    return (line:gsub("[\\`*_%[%]<>&|#~]", "\\%0"):gsub("^[-+=]", "\\%0"):gsub("^(%d+)([.)])", "%1\\%2"))
end

--- The same, with its paragraphs.
---@param text string
---@return string
function words.prose(text)
    return ((text .. "\n\n"):gsub("(.-)\n%s*\n", function(part) return words.plain(part) .. "\n\n" end))
end

--- A table of ROWS. Each of COLUMNS is a heading and a function; one that gives false for every row is left out.
---@param rows table[]
---@param columns table[]
---@return string
function words.tabulate(rows, columns)
    local used = words.filter(columns, function(column) return words.find(rows, column[2]) end)
    local function line(cell)
        return "| " .. table.concat(words.map(used, cell), " | ") .. " |\n"
    end
    return line(function(column) return column[1] end) .. line(function() return "---" end) ..
        table.concat(words.map(rows, function(row)
            return line(function(column) return column[2](row) or column[3] or "" end)
        end))
end

--- Such as "8 × h200".
---@param card table
---@return string
function words.card(card)
    return card.type and card.count .. " × " .. card.type or words.count(card.count, "GPU")
end

--- Such as "1.95 TB". It is rounded down, so that a job can have the figure shown.
---@param megabytes number
---@return string
function words.memory(megabytes)
    local units, unit = {"MB", "GB", "TB"}, 1
    while megabytes >= 1024 and unit < #units do
        megabytes, unit = megabytes / 1024, unit + 1
    end
    local steps = megabytes >= 100 and 1 or megabytes >= 10 and 10 or 100
    return ("%g %s"):format(math.floor(megabytes * steps) / steps, units[unit])
end

--- Such as "8 × 400 Gb/s RoCE".
---@param group table
---@return string|false
function words.fabric_of(group)
    local fabric = group.fabric
    return fabric and ("%d × %s%s"):format(fabric.adapters, fabric.gigabits > 0 and fabric.gigabits .. " Gb/s " or "",
        fabric.roce and "RoCE" or "InfiniBand")
end

return words
