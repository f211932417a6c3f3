-- The partition that a job goes to, and the time that it may have there.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local partitions = dofile(here .. "partitions.lua")
local refusal = dofile(here .. "refusal.lua")
local windows = dofile(here .. "windows.lua")

local by_name, tiers, names, default = {}, {}, {}, nil
for _, partition in ipairs(partitions) do
    by_name[partition.name] = partition
    default = partition.default and partition or default
    if partition.kind == "by_time" then
        tiers[#tiers + 1] = partition
    elseif not partition.owner then
        names[#names + 1] = partition.name
    end
end

-- A job that names no partition goes to the `usual` one, or to a shorter tier of the same nodes.
local placement = {partitions = partitions, by_name = by_name, default = default, usual = default or tiers[#tiers]}
placement.allowance = dofile(here .. "allowance.lua")(partitions)

--- NUMBER, unless it is Slurm's mark for a value that was left out.
---@param number integer|nil
---@param mark integer|nil
---@return integer|nil
local function given(number, mark)
    return number ~= (mark or slurm.NO_VAL) and number or nil
end

---@param minutes integer
---@return table|nil
function placement.tier_for(minutes)
    for _, tier in ipairs(tiers) do
        if minutes <= tier.max_minutes then
            return tier
        end
    end
    return nil
end

--- Whether a job that was shaped for A suits B.
---@param a table
---@param b table
---@return boolean
function placement.alike(a, b)
    return a.kind == b.kind and a.owner == b.owner and a.shared == b.shared and a.whole_nodes == b.whole_nodes
end

---@param list string
---@return table[]
function placement.look_up(list)
    local found = {}
    for name in list:gmatch("[^,]+") do
        local partition = by_name[name]
        if not partition then
            -- One that the administrator made by hand, or a mistake that Slurm will name.
            partition = {kind = "named", name = name, max_minutes = slurm.INFINITE, nodes = {}}
        end
        if found[1] and (partition.kind ~= found[1].kind or partition.shared ~= found[1].shared
            or partition.owner ~= found[1].owner) then
            refusal.raise(refusal.INVALID_PARTITION, "partition",
                "a job cannot wait in both %s and %s; name one of them", found[1].name, name)
        end
        found[#found + 1] = partition
    end
    return found
end

--- Such as "4 hours" or "90 minutes".
---@param minutes integer
---@return string
local function in_words(minutes)
    local count, unit = minutes, "minute"
    if minutes % 1440 == 0 then
        count, unit = minutes / 1440, "day"
    elseif minutes % 60 == 0 then
        count, unit = minutes / 60, "hour"
    end
    return ("%.0f %s%s"):format(count, unit, count == 1 and "" or "s")
end

---@param partition table
---@param minutes integer|nil
function placement.check_time(partition, minutes)
    local is_usual = partition == placement.usual or not placement.usual and partition.kind == "named"
        and not partition.owner and partition.max_minutes == partitions.usual_minutes
    local most = placement.allowance.minutes(partition, is_usual)
    if minutes and minutes > most and most ~= partition.max_minutes then
        refusal.raise(slurm.ESLURM_INVALID_TIME_LIMIT, "time", "your time limit for a job is %s; "
            .. "ask for less with --time, at most %s", in_words(most), windows.as_limit(most))
    elseif minutes and minutes > most then
        local days = partition.limit:match("^(%d+)d$")
        local limit = days and days .. (days == "1" and " day" or " days") or partition.limit
        local where = partition == tiers[#tiers] and not default and "" or " in " .. partition.name
        refusal.raise(slurm.ESLURM_INVALID_TIME_LIMIT, "time",
            "a job may run for at most %s%s; ask for less with --time, at most %s", limit, where,
            windows.as_limit(partition.max_minutes))
    end
end

--- Settles the job's partition and time. Returns the partition, or the first of several.
---@param job table
---@return table
function placement.place(job)
    if not job.partition and job.qos == "preemptible" then
        job.partition = job.qos
    end
    local asked = placement.look_up(job.partition or "")
    local own_limit = placement.allowance.entry().minutes
    local model = asked[1] and asked[1].kind ~= "by_time" and asked[1] or asked[#asked] or placement.usual
    -- Slurm would give a job with no time limit all that its owner may have.
    if own_limit and model and model.default_minutes and not given(job.time_limit) then
        job.time_limit = math.min(model.default_minutes, own_limit)
    end
    local minutes = given(job.time_limit)
    if asked[1] and asked[1].kind ~= "by_time" then
        for _, partition in ipairs(asked) do
            placement.check_time(partition, minutes)
            -- Slurm would take the first one's default, which may be too long for another.
            if not minutes and asked[2] and partition.default_minutes then
                job.time_limit = math.min(job.time_limit, partition.default_minutes)
            end
        end
        return asked[1]
    end

    local widest = asked[#asked] or default or tiers[#tiers]
    if not widest then
        refusal.raise(refusal.NO_PARTITION, "partition",
            "there is no default partition; name a partition with --partition: %s", table.concat(names, ", "))
    end
    minutes = minutes or widest.default_minutes
    local chosen = not asked[1] and placement.tier_for(minutes)
    if chosen and own_limit then
        placement.check_time(chosen, minutes)
    elseif not chosen then
        placement.check_time(widest, minutes)
        chosen = placement.tier_for(minutes) or widest
    end
    job.time_limit = minutes
    job.partition = chosen.name
    return chosen
end

--- The kinds of node in the partitions that LIST names.
---@param list string
---@return table[]
function placement.kinds_in(list)
    local all = {}
    for name in list:gmatch("[^,]+") do
        for _, kind in ipairs(by_name[name] and by_name[name].nodes or {}) do
            all[#all + 1] = kind
        end
    end
    return all
end

return placement
