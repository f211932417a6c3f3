-- What follows from the site's facts for the examples: where they run, and with which modules.
local site, words = ...
local plan = {}

local EXAMPLE_SECONDS = 600
-- It is SITE_GPU_PARTS in lib/site/job_limits.h.
local GPU_PARTS = 28
local FOR_TRYING = {"interactive", "devel", "debug", "test"}

plan.gpu_groups = words.filter(site.groups, function(group) return group.gpus end)
plan.tiers = words.filter(site.partitions, function(partition) return partition.kind == "by_time" end)
plan.usual = words.find(site.partitions, function(partition) return partition.default end) or false
plan.preemptible = words.find(site.partitions, function(partition) return partition.kind == "preemptible" end) or false
plan.node_count, plan.gpu_count = 0, 0
for _, group in ipairs(site.groups) do
    plan.node_count = plan.node_count + group.count
    plan.gpu_count = plan.gpu_count + group.count * (group.gpus or 0)
end

-- These are the kinds of whole GPU and of slice on each group's nodes.
plan.cards, plan.slices = {}, {}
plan.device_count = 0
for _, group in ipairs(site.groups) do
    plan.device_count = plan.device_count + group.count * group.devices
    for _, card in ipairs(group.cards) do
        table.insert(card.slice and plan.slices or plan.cards, card)
    end
end
plan.gpu_types = words.distinct(plan.cards, "type")

--- The most GPUs or slices of TYPE that a node of GROUP has.
---@param group table
---@param type string
---@return integer
function plan.count_of(group, type)
    local count = 0
    for _, card in ipairs(group.cards) do
        count = count + (card.type == type and card.count or 0)
    end
    return count
end

--- The first of PROJECTS that PARTITION admits by name.
---@param partition table
---@param projects string[]
---@return string|nil
local function account_in(partition, projects)
    return words.find(projects, function(project) return words.among(partition.accounts, project) end)
end

--- Whether a member of PROJECTS has a partition for the examples, with GPUs if NEEDS_GPUS.
---@param projects string[]
---@param needs_gpus boolean
---@return boolean
local function has_partition(projects, needs_gpus)
    return words.find(site.partitions, function(partition)
        return partition.kind ~= "preemptible" and (partition.cores_per_gpu or not needs_gpus)
            and (#partition.accounts == 0 or account_in(partition, projects))
    end) ~= nil
end

--- The projects whose partitions the examples may use, and the name of one that the reader is only assumed to be in.
--- An unknown reader gets what is open to all, unless the site keeps all its GPUs or nodes for certain projects.
---@return string[], string|false
local function choose_projects()
    if site.reader_projects and #site.reader_projects > 0 and has_partition(site.reader_projects, false) then
        return site.reader_projects, false
    end
    for _, needs_gpus in ipairs({true, false}) do
        if has_partition({}, needs_gpus) then
            return {}, false
        end
        for _, project in ipairs(site.projects) do
            if has_partition({project}, needs_gpus) then
                return {project}, project
            end
        end
    end
    local first = words.find(site.partitions, function(partition) return #partition.accounts > 0 end).accounts[1]
    return {first}, first
end

local projects
projects, plan.assumed_project = choose_projects()
local one_gpu = math.min(plan.gpu_count, 1)

plan.type_caps = {}
for _, caps in ipairs({site.user_type_caps, site.project_type_caps}) do
    for _, cap in ipairs(caps) do
        plan.type_caps[cap.type] = math.min(cap.count, plan.type_caps[cap.type] or math.huge)
    end
end

--- Whether a job may have COUNT GPUs like CARD.
---@param card table
---@param count integer
---@return boolean
function plan.is_within_cap(card, count)
    return count <= (plan.type_caps[card.type or ""] or math.huge)
end

--- The group of PARTITION in which WANT can run.
---@param partition table
---@param want table
---@return table|nil
local function group_for(partition, want)
    local can_be_named = partition.kind == "named" or partition == plan.tiers[1]
    if not can_be_named or (partition.max_nodes or math.huge) < want.nodes or partition.sharers and want.gpus > 1 then
        return nil
    elseif want.undivided and (partition.sharers or partition.whole_nodes) then
        return nil
    end
    local able = words.filter(site.groups, function(group)
        local part = partition.groups[group.name]
        local held = (partition.whole_nodes and group.gpus or want.gpus) * want.nodes
        local is_capped = words.find(group.cards, function(card) return not plan.is_within_cap(card, held) end)
        return part and not is_capped and part.count >= want.nodes and (group.gpus or 0) >= want.gpus
            and held <= (partition.gpu_limit or math.huge) and (not want.suits or want.suits(group))
    end)
    -- A job that names no type stays off the nodes that have a capped one, if it can.
    return words.find(able, function(group)
        return not words.find(group.cards, function(card) return plan.type_caps[card.type or ""] end)
    end) or able[1]
end

--- A small job should take little.
---@param partition table
---@param want table
---@return integer
local function merit(partition, want)
    local is_for_trying = partition.sharers
        or words.find(FOR_TRYING, function(word) return partition.name:find(word) end)
    return (partition.whole_nodes and want.gpus < 2 and want.nodes < 2 and -50 or 0)
        + (is_for_trying and (want.interactive and 20 or -20) or 0)
        + ((partition.kind == "by_time" or partition.default) and 10 or 0)
        + (partition.owner and -100 or 0)
end

---@param partition table
---@return string[]
local function options_for(partition)
    local account = account_in(partition, projects)
    local is_implied = partition.kind == "by_time" or partition.default and #plan.tiers == 0
    return words.filter({account and "--account=" .. account or false,
        not is_implied and "--partition=" .. partition.name}, function(option) return option end)
end

--- The arguments of a figure that a job in PARTITION measures: ABOUT, and then the job's options, with the further
--- ones given. There are no options if the reader may not use the partition.
---@param partition table
---@param about string
---@return string ...
function plan.probe(partition, about, ...)
    local account = account_in(partition, projects)
    if #partition.accounts > 0 and (not account or plan.assumed_project) then
        return about
    elseif account then
        return about, "--partition=" .. partition.name, "--account=" .. account, ...
    end
    return about, "--partition=" .. partition.name, ...
end

--- Where an example runs: its partition, group and nodes, its "options" for a command line and its "header" for a
--- script, with the time. False if nowhere.
---@param want table|nil gpus on each node, nodes, interactive, seconds, suits(group), and undivided for a
--- partition that gives out neither shares nor whole nodes
---@return table|false
function plan.choose(want)
    want = want or {}
    want.gpus, want.nodes = want.gpus or one_gpu, want.nodes or 1
    local best
    for _, partition in ipairs(site.partitions) do
        local is_allowed = #partition.accounts == 0 or account_in(partition, projects)
        if is_allowed and group_for(partition, want) and (not best or merit(partition, want) > merit(best, want)) then
            best = partition
        end
    end
    if not best then
        return false
    end
    local group, options = group_for(best, want), options_for(best)
    local seconds = math.min(want.seconds or EXAMPLE_SECONDS, best.max_time or math.huge)
    local where = table.concat(options, " ")
    options[#options + 1] = "--time=" .. words.clock(seconds)
    return {
        partition = best, group = group, seconds = seconds, where = where, options = table.concat(options, " "),
        header = "#SBATCH " .. table.concat(options, "\n#SBATCH "), node = best.groups[group.name].first,
        other_node = best.groups[group.name].second,
    }
end

--- The partitions in which WANT could run, whoever may use them.
---@param want table gpus and nodes
---@return table[]
function plan.able_to_run(want)
    return words.filter(site.partitions, function(partition) return group_for(partition, want) end)
end

-- The reader may have no partition that gives a job one GPU.
plan.job_has_gpu = one_gpu > 0 and plan.choose() ~= false
one_gpu = plan.job_has_gpu and 1 or 0
plan.job = plan.choose()
plan.cpu_job = plan.choose({gpus = 0})

--- What one of CARD comes with in PARTITION, as in share/slurm/defaults.lua: its cores, and its megabytes.
---@param partition table
---@param card table
---@return integer, integer
function plan.comes_with(partition, card)
    local cores, megabytes = math.huge, math.huge
    for _, group in ipairs(site.groups) do
        if partition.groups[group.name] and plan.count_of(group, card.type) > 0 then
            cores = math.min(cores, math.max(math.floor(group.cores / group.devices), 1))
            megabytes = math.min(megabytes, math.floor(group.megabytes / group.cores))
        end
    end
    local share = cores * card.parts / GPU_PARTS
    cores = math.max(math.floor(share), 1)
    return cores, cores * math.floor(megabytes * math.min(share, 1))
end

--- Where an example with one GPU or slice of CARD's type runs, as choose() gives it.
---@param card table
---@return table|false
function plan.choose_for(card)
    return plan.choose({gpus = 0, undivided = true, suits = function(group)
        return plan.count_of(group, card.type) > 0
    end})
end

--- What `nvidia-smi -L` prints in a job of WAY with that many GPUs.
---@param way table
---@param gpus integer
---@return string
function plan.gpu_lines(way, gpus)
    local lines = {}
    for i = 1, gpus do
        lines[i] = ("GPU %d: ..."):format(i - 1)
    end
    local sees_more = (site.personal or way.partition.whole_nodes) and way.group.gpus > gpus
    return table.concat(lines, "\n") .. (sees_more and "\n..." or "")
end

---@param module table
---@return string
function plan.full_name(module)
    return module.name .. (module.version and "/" .. module.version or "")
end

--- The module in ARCHITECTURE's tree whose full name has one of PATTERNS. Its "load" is what to type.
---@param architecture string
---@return table|false
function plan.module_like(architecture, ...)
    for _, pattern in ipairs({...}) do
        local found = words.find(site.modules, function(module)
            return module.architecture == architecture and (plan.full_name(module) .. "/"):find(pattern)
        end)
        if found then
            found.load = (found.version or "0"):find("^%d") and found.name or plan.full_name(found)
            return found
        end
    end
    return false
end

---@param architecture string
---@return table|nil
function plan.tree_of(architecture)
    return words.find(site.trees, function(tree) return tree.architecture == architecture end)
end

--- Whether some tree may have what APP loads.
---@param app table
---@return boolean
function plan.can_start(app)
    local lacks = words.find(app.modules or {}, function(choices)
        return not words.find(site.modules, function(module)
            return ("|" .. choices .. "|"):find("|" .. module.name .. "|", 1, true)
                or ("|" .. choices .. "|"):find("|" .. plan.full_name(module) .. "|", 1, true)
        end)
    end)
    return #(app.modules or {}) > 0 and not lacks or not app.missing and #(app.modules or {}) == 0
end

---@param name string
---@return table|nil
function plan.area(name)
    return words.find(site.areas, function(area) return area.name == name end)
end

plan.ssh = "ssh " .. (site.login.port and site.login.port ~= 22 and "-p " .. site.login.port .. " " or "")
plan.is_fenced = site.internet ~= "open"
plan.is_mixed = words.find(site.groups, function(group) return group.architecture ~= site.login.architecture end) ~= nil

return plan
