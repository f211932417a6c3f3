-- The cores and memory of a job that does not say how much it wants. They follow the GPUs that it asks
-- for, on the leanest of the nodes that can run it. site_job_defaults() gives the same figures.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local fit = dofile(here .. "fit.lua")
local gpus = dofile(here .. "gpus.lua")

local defaults = {}

-- This keeps 14 * (1 / 7) from being rounded down to 1.
local SLACK = 1e-6

---@param number integer|nil
---@return integer|nil
local function given(number)
    return number ~= slurm.NO_VAL and number ~= slurm.NO_VAL16 and number or nil
end

--- The least that MEASURE gives for any of KINDS, as a whole number above 0.
---@param kinds table[]
---@param measure function
---@return integer
local function leanest(kinds, measure)
    local least = math.huge
    for _, kind in ipairs(kinds) do
        least = math.min(least, measure(kind))
    end
    return math.max(math.floor(least + SLACK), 1)
end

---@param kinds table[]
---@return integer
local function cores_per_gpu(kinds)
    return leanest(kinds, function(kind) return kind.cores / kind.devices end)
end

--- Slurm takes cores for each GPU only of whole GPUs, so those of slices and shares are counted here.
---@param job table
---@param cores integer for each
local function give_part_cores(job, cores)
    local per_task, per_node = gpus.parse(job.tres_per_task), gpus.parse(job.tres_per_node)
    if per_task then
        job.cpus_per_task = per_task.count * cores
        job.min_cpus = (given(job.num_tasks) or 1) * job.cpus_per_task
    else
        job.pn_min_cpus = math.max(given(job.pn_min_cpus) or 1, per_node.count * cores)
    end
end

--- Slurm finds no node for a job that has cores for each GPU and several types of GPU. So such a job asks
--- for those cores for each task or node.
---@param job table
function defaults.count_mixed_cores(job)
    local request, each = gpus.request_of(job), gpus.parse(job.cpus_per_tres)
    if not each or not request or not request.is_mixed then
        return
    end
    local per_task, in_all = gpus.parse(job.tres_per_task), gpus.parse(job.tres_per_job)
    local per_node, per_socket = gpus.parse(job.tres_per_node), gpus.parse(job.tres_per_socket)
    job.cpus_per_tres = ""
    if per_task then
        return give_part_cores(job, each.count)
    end
    local on_node = per_node and per_node.count or per_socket and per_socket.count * (given(job.sockets_per_node) or 1)
        or math.max(math.floor(in_all.count / (given(job.max_nodes) or in_all.count)), 1)
    job.pn_min_cpus = math.min(math.max(given(job.pn_min_cpus) or 1, on_node * each.count), slurm.NO_VAL16 - 1)
end

--- Slurm gives a job that counts its tasks only the cores of those tasks, whatever its minimum for each node.
--- So the cores that go with its slices, shares or mixed GPUs are divided among the tasks of a node.
---@param job table
function defaults.divide_cores(job)
    local tasks, on_node = given(job.num_tasks), given(job.ntasks_per_node)
    if not (tasks or on_node) or given(job.cpus_per_task) or not gpus.request_of(job)
        or gpus.parse(job.cpus_per_tres) then
        return
    end
    local nodes = given(job.min_nodes) or 1
    local each = math.floor((given(job.pn_min_cpus) or 1) / math.max(on_node or math.ceil(tasks / nodes), 1))
    if each > 1 then
        job.cpus_per_task = each
        job.min_cpus = (tasks or nodes * on_node) * each
    end
end

--- Gives a job that does not say how many cores it wants those that go with its GPUs. Memory
--- follows the cores, so a job that states its memory per core is left alone. Slurm's own
--- DefCpuPerGPU would also override --cpus-per-task. This is not for a job that gave --cpus-per-gpu.
---@param job table
---@param partition table
---@param kinds table[] of node
---@param core_kind string|nil the only kind of core that the job takes
function defaults.give_cores(job, partition, kinds, core_kind)
    local per_task = gpus.parse(job.tres_per_task)
    local request = per_task or gpus.parse(job.tres_per_node) or gpus.parse(job.tres_per_job)
        or gpus.parse(job.tres_per_socket)
    if not request or not kinds[1] or given(job.cpus_per_task)
        or (job.min_mem_per_cpu or 0) > 0 or partition.whole_nodes
        or partition.shares_cores and request.name == "shard" then
        return
    end
    local tasks = given(job.ntasks_per_node) or given(job.num_tasks) or 1
    local cores = cores_per_gpu(kinds)
    if core_kind and partition[core_kind] then
        cores = math.min(cores, leanest(kinds, function(kind) return partition[core_kind] / kind.devices end))
    end
    if request.name ~= "gpu" then
        give_part_cores(job, math.max(math.floor(cores * gpus.fraction(request, partition, kinds) + SLACK), 1))
    elseif per_task or tasks <= request.count * cores then
        job.cpus_per_tres = "gres/gpu:" .. cores
    end
end

--- Slurm takes --mem=0 for all of each node's memory, which would leave its other GPUs idle. The job
--- gets the part that its GPUs or its cores are of the node.
---@param job table
---@param partition table
---@param kinds table[]
---@return string|nil note
local function give_share(job, partition, kinds)
    local need, has_all = fit.needs(job, kinds), true
    local held = need.request and need.all_gpus * gpus.fraction(need.request, partition, kinds) or 0
    local cores = need.all_cores / (partition.shares_cores and partition.jobs_per_gpu or 1)
    local megabytes = leanest(kinds, function(kind)
        local share = math.max(held / math.max(kind.devices, 1), cores / kind.cores) / need.fewest_nodes
        has_all = has_all and share + SLACK >= 1
        return kind.megabytes * math.min(share, 1)
    end)
    if has_all and not fit.takes_spare(job, partition) then
        return nil
    end
    job.min_mem_per_node = megabytes
    return ("Asking for all memory gives this job its share of a node's, which is %s. For more, give --mem a size.")
        :format(fit.size(megabytes))
end

--- The partition's default must fit its leanest node, which may have no GPUs and little memory.
---@param job table
---@param partition table
---@param kinds table[]
---@param has_other_users boolean|nil
---@return string|nil note for the user
function defaults.give_memory(job, partition, kinds, has_other_users)
    local request = gpus.request_of(job)
    local is_whole = partition.whole_nodes or job.shared == slurm.JOB_SHARED_NONE
    if not kinds[1] or gpus.parse(job.mem_per_tres) then
        return nil
    elseif job.min_mem_per_cpu == 0 or job.min_mem_per_node == 0 then
        return has_other_users and not is_whole and give_share(job, partition, kinds) or nil
    elseif job.min_mem_per_cpu or job.min_mem_per_node or not request
        or partition.shares_cores and request.name == "shard" then
        return nil
    end
    local megabytes = leanest(kinds, function(kind) return kind.megabytes / kind.cores end)
    -- A slice or a share has a whole core even if its part of the GPU's cores is less.
    local cores = cores_per_gpu(kinds) * gpus.fraction(request, partition, kinds)
    megabytes = math.max(math.floor(megabytes * math.min(cores + SLACK, 1)), 1)
    if megabytes ~= partition.megabytes_per_core then
        job.min_mem_per_cpu = megabytes
    end
    return nil
end

return defaults
