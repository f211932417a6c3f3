-- The caps on what one job or user may hold. Slurm enforces them, but would let several kinds of job wait
-- for ever: one that gets its GPUs with whole nodes, one that needs more nodes than it names, one that
-- would take the most of a range of nodes, one in a partition with a pool for long jobs, and one whose
-- parts are too much together. Each objection comes with the options that are to blame.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local fit = dofile(here .. "fit.lua")
local gpus = dofile(here .. "gpus.lua")
local hosts = dofile(here .. "hosts.lua")
local refusal = dofile(here .. "refusal.lua")

local caps = {}

local GPU_OPTIONS = "gres gpus gpus-per-node gpus-per-task gpus-per-socket"
-- They are SITE_GPU_PARTS_LICENSE and SITE_MEMBER_PARTS_LICENSE in lib/site/job_limits.h.
local LICENSE, MEMBER_LICENSE = "gpu_parts", "member_gpu_parts"
local SLACK = 1e-6

---@param number integer|nil
---@return integer|nil
local function given(number)
    return number ~= slurm.NO_VAL and number ~= slurm.NO_VAL16 and number ~= 0 and number or nil
end

--- The fewest GPUs that the job can hold, with a slice or a share as its fraction of one. Also gives
--- the fewest on each further node, and whether the job gets them with whole nodes.
---@param job table
---@param partition table
---@param kinds table[] of node that can run it
---@return number, number, boolean
function caps.least_gpus(job, partition, kinds)
    local need = fit.needs(job, kinds)
    local fraction = need.request and gpus.fraction(need.request, partition, kinds) or 0
    local is_whole, devices = partition.whole_nodes or job.shared == slurm.JOB_SHARED_NONE, nil
    for _, kind in ipairs(is_whole and kinds or {}) do
        devices = math.min(devices or math.huge, kind.devices)
    end
    local is_total = need.gpus > 0 or need.task_gpus > 0 and need.tasks
    return math.max(need.all_gpus * fraction, need.fewest_nodes * (devices or 0)),
        math.max(is_total and 0 or need.node_gpus * fraction, devices or 0), is_whole
end

--- Shares of a GPU do not count against the caps on GPUs.
---@param job table
---@return boolean
local function is_share(job)
    local request = gpus.request_of(job)
    return request ~= nil and request.name == "shard"
end

--- Slurm chooses the most nodes of a range before it looks at the caps.
---@param job table
---@param limit number
---@param on_node number
local function narrow_range(job, limit, on_node)
    if given(job.max_nodes) and on_node > 0 and job.max_nodes * on_node > limit + SLACK then
        job.max_nodes = math.max(math.floor(limit / on_node + SLACK), given(job.min_nodes) or 1)
    end
end

--- Keeps the job within LIMIT, which is the most GPUs that it may have in PARTITION.
--- Says why if it cannot be.
---@param job table
---@param partition table
---@param kinds table[]
---@param limit integer|nil
---@param is_own boolean whether LIMIT is neither the site's nor the partition's
---@return string|nil, string|nil
function caps.hold_gpus(job, partition, kinds, limit, is_own)
    if not limit or is_share(job) then
        return nil
    end
    local least, on_node, is_whole = caps.least_gpus(job, partition, kinds)
    if least <= limit + SLACK then
        return narrow_range(job, limit, on_node)
    end
    local need = fit.needs(job, kinds)
    local how = is_whole and " with its whole nodes" or need.request.name == "mig" and " in slices"
        or on_node > 0 and need.fewest_nodes > need.nodes
            and (" on the %.0f nodes that its tasks need"):format(need.fewest_nodes) or ""
    local own = refusal.in_portal and "your limit" or "your limit, which 'tarn limit show' explains,"
    return ("the job would hold %g GPUs%s; %s is %d, so ask for no more"):format(math.ceil(least * 100 - SLACK) / 100,
        how, is_own and own or "the limit in " .. partition.name, limit),
        (is_whole and "exclusive nodes " or "") .. GPU_OPTIONS
end

--- The least cores and megabytes that the job holds, and the megabytes on each further node.
---@param job table
---@param partition table
---@param kinds table[]
---@return number, number, number
local function least_room(job, partition, kinds)
    local need = fit.needs(job, kinds)
    if job.min_mem_per_node then
        return need.all_cores, job.min_mem_per_node * need.fewest_nodes, job.min_mem_per_node
    elseif need.gpu_memory > 0 then
        return need.all_cores, need.gpu_memory * need.all_gpus, need.gpus > 0 and 0 or need.gpu_memory * need.node_gpus
    end
    local each = job.min_mem_per_cpu or partition.megabytes_per_core
    return need.all_cores, each * need.all_cores, need.tasks and 0 or each * need.node_cores
end

--- The same for a user's cores and memory, once the job has its defaults.
---@param job table
---@param partition table
---@param kinds table[]
---@param room table as in allowance.lua
---@return string|nil, string|nil
function caps.hold_cores(job, partition, kinds, room)
    if not room.cores and not room.megabytes then
        return nil
    end
    local most_cores, most_megabytes = room.cores or math.huge, room.megabytes or math.huge
    local cores, megabytes, on_node = least_room(job, partition, kinds)
    if cores > most_cores then
        return ("the job would hold %.0f cores, and you may hold %d at once; ask for no more")
            :format(cores, most_cores), "ntasks ntasks-per-node cpus-per-task cpus-per-gpu nodes"
    elseif megabytes > most_megabytes then
        return ("the job would hold %s of memory, and you may hold %s at once; ask for no more")
            :format(fit.size(megabytes), fit.size(most_megabytes)), "mem mem-per-cpu mem-per-gpu nodes"
    end
    local need = fit.needs(job, kinds)
    narrow_range(job, most_cores, (need.tasks or need.gpus > 0) and 0 or need.node_cores)
    return narrow_range(job, most_megabytes, on_node)
end

--- The parts of the heterogeneous job at hand, which come to the filter one after another.
---@type table[]
local parts = {}

--- Slurm starts a heterogeneous job only if it can plan each part on nodes of its own.
---@param count integer of parts
---@return string|nil
local function lack_of_nodes(count)
    local all = 0
    for index = 1, count do
        all = all + parts[index].nodes
    end
    for index = 1, count do
        local outer, wanted = parts[index], 0
        for inner = 1, all > outer.supply and count or 0 do
            wanted = wanted + (hosts.coverage(parts[inner].hosts, outer.hosts) == "all" and parts[inner].nodes or 0)
        end
        if wanted > outer.supply then
            return ("the parts of a heterogeneous job need %.0f nodes of their own, and %d can run them; "
                .. "ask for it all in one part"):format(wanted, outer.supply)
        end
    end
    return nil
end

--- Notes one part of a heterogeneous job. Says why the parts so far can never start together, if they cannot.
---@param job table
---@param partition table
---@param kinds table[]
---@param room table as in allowance.lua
---@return string|nil, string|nil
function caps.add_part(job, partition, kinds, room)
    local index = (job.het_job_offset or slurm.NO_VAL) + 1
    if index > slurm.NO_VAL then
        return nil
    end
    local lists, seen, supply = {}, {}, 0
    for _, kind in ipairs(kinds) do
        lists[#lists + 1] = not seen[kind.hosts] and kind.hosts or nil
        supply, seen[kind.hosts] = supply + (seen[kind.hosts] and 0 or kind.count), true
    end
    local list, is_capped = table.concat(lists, ","), partition.kind ~= "preemptible"
    local cores, megabytes = least_room(job, partition, kinds)
    parts = index == 1 and {} or parts
    parts[index] = {
        hosts = job.req_nodes and hosts.compare(job.req_nodes, list) == supply and job.req_nodes or list,
        supply = supply,
        nodes = fit.needs(job, kinds).fewest_nodes,
        GPUs = is_capped and not is_share(job) and caps.least_gpus(job, partition, kinds) or 0,
        cores = is_capped and cores or 0,
        megabytes = is_capped and megabytes or 0,
    }
    for earlier = 1, index do
        if not parts[earlier] then
            return nil
        end
    end
    for _, cap in ipairs({{"GPUs", room.gpus}, {"cores", room.cores}, {"megabytes", room.megabytes}}) do
        local sum = 0
        for earlier = 1, index do
            sum = sum + parts[earlier][cap[1]]
        end
        if cap[2] and sum > cap[2] + SLACK then
            return ("the job's parts would hold %.0f %s together, and you may hold %d at once; ask for no more")
                :format(math.ceil(sum), cap[1], cap[2]), GPU_OPTIONS .. " ntasks cpus-per-task mem"
        end
    end
    return lack_of_nodes(index), "nodes partition " .. GPU_OPTIONS
end

--- The parts of GPUs that the job holds at most. Under IS_EXACT, it is held to the nodes that this assumes.
---@param job table
---@param partition table
---@param kinds table[]
---@param is_exact boolean
---@return integer
local function count_parts(job, partition, kinds, is_exact)
    local least, on_node, is_whole = caps.least_gpus(job, partition, kinds)
    if is_exact and on_node > 0 and not given(job.max_nodes) then
        job.min_nodes = fit.needs(job, kinds).fewest_nodes
        job.max_nodes = job.min_nodes
    end
    for _, kind in ipairs(is_exact and is_whole and kinds or {}) do
        on_node = math.max(on_node, kind.devices)
    end
    return math.floor(math.max(least, on_node * (given(job.max_nodes) or 0)) * gpus.PARTS + 0.5)
end

--- Slurm has no cap on the sum of GPUs and slices, and an association's limit on GPUs would count preemptible jobs
--- and give way to the pool of long jobs. So a job under such a limit also takes a license for each part of a GPU
--- that it holds, and the limit holds for those. Says why if the job cannot be counted.
---@param job table
---@param partition table
---@param kinds table[]
---@param counts table whether the job is counted for its `slices`, its `project` or as a `member`
---@return string|nil
function caps.take_licenses(job, partition, kinds, counts)
    local is_exact = counts.project or counts.member or false
    local is_counted = (is_exact or counts.slices) and not is_share(job)
    local count = is_counted and count_parts(job, partition, kinds, is_exact) or 0
    -- Only the first part of a heterogeneous job may have licenses.
    if count == 0 or (job.het_job_offset or 0) % slurm.NO_VAL > 0 then
        return count > 0 and is_exact and "under your limits, only the first part of a heterogeneous job can have "
            .. "GPUs; ask for them all there" or nil
    end
    local _, items = gpus.take_out(table.concat(select(2, gpus.take_out(job.licenses, LICENSE)), ","), MEMBER_LICENSE)
    items[#items + 1] = (counts.slices or counts.project) and ("%s:%.0f"):format(LICENSE, count) or nil
    items[#items + 1] = counts.member and ("%s:%.0f"):format(MEMBER_LICENSE, count) or nil
    job.licenses = table.concat(items, ",")
    return nil
end

--- Why an owner may not make CHANGE to JOB, or nil if they may.
---@param change table
---@param job table
---@param site table
---@param entry table the owner's, as in allowance.lua
---@return string|nil
function caps.objection_to_change(change, job, site, entry)
    if site.has_other_users and (change.min_mem_per_node == 0 or change.min_mem_per_cpu == 0) then
        return "a job cannot be changed to take all memory; give a size"
    end
    local is_resized = job.job_state % 256 == 0 and (given(change.min_nodes) or given(change.num_tasks))
    local is_counted = gpus.take_out(job.licenses, LICENSE) or gpus.take_out(job.licenses, MEMBER_LICENSE)
    local counts = site.has_slices and site.caps.gpus or entry.counts_project or entry.counts_member
    if is_counted and (is_resized or change.licenses) or counts and gpus.request_of(change) then
        return "submit a new job to hold other GPUs or licenses"
    end
    return nil
end

return caps
