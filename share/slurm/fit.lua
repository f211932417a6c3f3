-- Whether a partition's nodes could ever hold a job. Slurm asks that only of a job that is not held,
-- and does not say what is wrong. Each objection comes with the options that are to blame.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local gpus = dofile(here .. "gpus.lua")

local fit = {}

local GPU_OPTIONS = {
    tres_per_node = "gres gpus-per-node",
    tres_per_job = "gpus",
    tres_per_socket = "gpus-per-socket",
    tres_per_task = "gpus-per-task",
}
local TASK_OPTIONS = "ntasks ntasks-per-node ntasks-per-gpu cpus-per-task"
local MEMORY_OPTIONS = "mem mem-per-cpu mem-per-gpu"

---@param number integer|nil
---@return integer|nil
local function given(number)
    return number ~= slurm.NO_VAL and number ~= slurm.NO_VAL16 and number ~= 0 and number or nil
end

---@param list string|nil
---@return integer|nil
local function count_in(list)
    local request = gpus.parse(list)
    return request and request.count
end

--- As --mem takes it, rounded down.
---@param megabytes number
---@return string
local function size(megabytes)
    return megabytes >= 10240 and ("%.0fG"):format(math.floor(megabytes / 1024))
        or ("%.0fM"):format(math.floor(megabytes))
end

--- What the job needs: in all, for each task or GPU, and at least on each node.
---@param job table
---@return table
local function needs_of(job)
    local need = {
        nodes = given(job.min_nodes) or 1,
        most_nodes = given(job.max_nodes) or math.huge,
        tasks = given(job.num_tasks),
        most_tasks = given(job.ntasks_per_node) or math.huge,
        task_cores = given(job.cpus_per_task) or 1,
        task_gpus = count_in(job.tres_per_task) or 0,
        gpu_cores = count_in(job.cpus_per_tres) or 0,
        gpu_memory = count_in(job.mem_per_tres) or 0,
        core_memory = job.min_mem_per_cpu or 0,
        gpus = count_in(job.tres_per_job) or 0,
    }
    -- A filter is not told of --overcommit, which asks for fewer cores than the tasks have.
    if job.min_cpus < (need.tasks or 1) * need.task_cores then
        need.task_cores = 0
    end
    need.node_tasks = math.min(given(job.ntasks_per_node) or 1, need.tasks or math.huge)
    need.node_gpus = math.max(count_in(job.tres_per_node) or 0, need.task_gpus * need.node_tasks,
        (count_in(job.tres_per_socket) or 0) * (given(job.sockets_per_node) or 1), math.min(need.gpus, 1))
    need.most_nodes = math.max(math.min(need.most_nodes, need.tasks or math.huge), need.nodes)
    -- Slurm keeps cores for --ntasks-per-node even if the job has fewer tasks.
    need.node_tasks = need.node_tasks > 1 and job.ntasks_per_node or 1
    need.node_cores = math.max(need.task_cores * need.node_tasks, need.node_gpus * need.gpu_cores,
        given(job.pn_min_cpus) or 1)
    return need
end

--- Those of KINDS that have at least AMOUNT of what MEASURE gives, and the most that any has.
---@param kinds table[]
---@param amount number
---@param measure function
---@return table[], number
local function having(kinds, amount, measure)
    local found, most = {}, 0
    for _, kind in ipairs(kinds) do
        most = math.max(most, measure(kind))
        found[#found + 1] = measure(kind) >= amount and kind or nil
    end
    return found, most
end

---@param key string
---@return function
local function field(key)
    return function(kind) return kind[key] end
end

--- Goes only by a list of the site's features that are all joined alike, and leaves the rest to Slurm.
---@param kinds table[]
---@param features string|nil
---@param known string
---@return table[]
local function with_features(kinds, features, known)
    local is_choice = features and features:find("|", 1, true)
    if not features or features:find("[^%w_.&,|-]") or is_choice and features:find("[&,]") then
        return kinds
    end
    return (having(kinds, 1, function(kind)
        local some, all = false, true
        for name in features:gmatch("[^&,|]+") do
            local word = " " .. name .. " "
            local has = (" " .. kind.features .. " "):find(word, 1, true) or not known:find(word, 1, true)
            some, all = some or has, all and has
        end
        return (all or is_choice and some) and 1 or 0
    end))
end

--- The nodes among KINDS that have the job's GPUs, or nil and an objection.
---@param kinds table[]
---@param job table
---@param partition table
---@param need table
---@return table[]|nil, string|nil, string|nil
local function with_gpus(kinds, job, partition, need)
    local blame
    for _, spelling in ipairs(gpus.SPELLINGS) do
        local request = gpus.parse(job[spelling])
        local objection = request and gpus.wrong_type(partition, request)
        if objection then
            return nil, objection, GPU_OPTIONS[spelling]
        end
        if request and request.type and not request.is_mixed then
            kinds = having(kinds, 1, function(kind) return kind.type == request.type and 1 or 0 end)
        end
        blame = blame or request and GPU_OPTIONS[spelling]
    end
    local found, most = having(kinds, need.node_gpus, field("gpus"))
    if found[1] then
        return found
    end
    return nil, ("the job asks for %.0f GPUs on a node, and partition %s has %d%s; %s"):format(need.node_gpus,
        partition.name, most, job.features and " with that --constraint" or "",
        most == 0 and "ask for none, or choose other nodes"
            or ("ask for at most %d on each node, and for more --nodes"):format(most)), blame
end

--- The same for cores, memory and disk.
---@param kinds table[]
---@param job table
---@param partition table
---@param need table
---@return table[]|nil, string|nil, string|nil
local function with_room(kinds, job, partition, need)
    local found, most = having(kinds, need.node_cores, field("cores"))
    if not found[1] then
        local is_for_gpus = need.node_gpus * need.gpu_cores > most
        local option = is_for_gpus and "cpus-per-gpu" or need.task_cores * need.node_tasks <= most and "mincpus"
            or need.task_cores == 1 and "ntasks-per-node" or "cpus-per-task"
        local sharers = is_for_gpus and need.node_gpus or option == "cpus-per-task" and need.node_tasks or 1
        if sharers > most then
            option, sharers = "ntasks-per-node", math.min(need.task_cores, most)
        end
        return nil, ("the job asks for %.0f cores on a node, and partition %s has %d; ask for at most --%s=%.0f")
            :format(need.node_cores, partition.name, most, option, math.max(math.floor(most / sharers), 1)), option
    end
    local option, each, times = "mem", job.min_mem_per_node or 0, 1
    if need.core_memory > 0 and (partition.whole_nodes or job.shared == slurm.JOB_SHARED_NONE) then
        local whole, most_each = having(found, need.core_memory, function(kind) return kind.megabytes / kind.cores end)
        if not whole[1] then
            return nil, ("a whole node has too little memory to give each of its cores that much; "
                .. "ask for at most --mem-per-cpu=%s, or use --mem"):format(size(most_each)), MEMORY_OPTIONS
        end
        found = whole
    elseif need.core_memory > 0 then
        option, each, times = "mem-per-cpu", need.core_memory, need.node_cores
    elseif need.gpu_memory > 0 then
        option, each, times = "mem-per-gpu", need.gpu_memory, need.node_gpus
    end
    found, most = having(found, each * times, field("megabytes"))
    if not found[1] then
        return nil, ("the job asks for %s of memory on a node, and partition %s has %s for jobs; "
            .. "ask for at most --%s=%s")
            :format(size(each * times), partition.name, size(most), option, size(most / times)), MEMORY_OPTIONS
    end
    found, most = having(found, given(job.pn_min_tmp_disk) or 0, field("disk"))
    if not found[1] then
        return nil, ("the job asks for more local disk than its nodes in partition %s have; ask for at most --tmp=%s")
            :format(partition.name, size(most)), "tmp"
    end
    return found
end

--- The sum of what MEASURE gives for the best NODES nodes.
---@param kinds table[]
---@param nodes number
---@param measure function
---@return number
local function total(kinds, nodes, measure)
    table.sort(kinds, function(a, b) return measure(a) > measure(b) end)
    local sum = 0
    for _, kind in ipairs(kinds) do
        local taken = math.min(kind.count, nodes)
        sum, nodes = sum + (taken > 0 and taken * measure(kind) or 0), nodes - taken
    end
    return sum
end

---@param have number
---@param each number 0 for no need
---@return number
local function times_in(have, each)
    return each > 0 and math.floor(have / each) or math.huge
end

---@param kinds table[]
---@param partition table
---@param need table
---@return string|nil, string|nil
local function in_all(kinds, partition, need)
    local nodes = total(kinds, math.huge, function() return 1 end)
    if need.nodes > nodes then
        return ("the job asks for %.0f nodes, and partition %s has %d that suit it; ask for at most --nodes=%d")
            :format(need.nodes, partition.name, nodes, nodes), "nodes nodelist gpus"
    end
    local most_nodes = math.min(need.most_nodes, partition.max_nodes or math.huge)
    local where = most_nodes < nodes and ("%d node%s of "):format(most_nodes, most_nodes == 1 and "" or "s") or ""
    local more = need.most_nodes >= nodes and "" or need.most_nodes == need.tasks and ", or for more --ntasks"
        or ", or for more --nodes"
    local most = total(kinds, most_nodes, function(kind)
        return math.min(kind.gpus, times_in(kind.cores, need.gpu_cores), times_in(kind.megabytes, need.gpu_memory))
    end)
    local wanted = math.max(need.gpus, need.task_gpus * (need.tasks or 0))
    if wanted > most then
        return ("the job asks for %.0f GPUs, and %spartition %s has %d for it; ask for at most %d%s")
            :format(wanted, where, partition.name, most, most, more), "gpus gpus-per-task"
    end
    most = total(kinds, most_nodes, function(kind)
        return math.min(need.most_tasks, times_in(kind.cores, need.task_cores), times_in(kind.gpus, need.task_gpus),
            times_in(kind.megabytes, need.core_memory * need.task_cores))
    end)
    if need.tasks and need.tasks > most and need.task_cores > 0 then
        return ("the job asks for %.0f tasks, and %spartition %s has the cores%s for %d; ask for at most --ntasks=%d%s")
            :format(need.tasks, where, partition.name, need.core_memory > 0 and " and memory" or "", most, most,
                more), TASK_OPTIONS
    end
    return nil
end

--- Why PARTITION can never run JOB, and what to blame; or else nil, nil and the kinds of node that can.
---@param job table
---@param partition table
---@param features string all that the site has, with blanks around each
---@return string|nil, string|nil, table[]|nil
function fit.objection(job, partition, features)
    local need = needs_of(job)
    local kinds = with_features(partition.nodes, job.features, features)
    if not kinds[1] then
        return ("no node of partition %s meets that --constraint; they have: %s")
            :format(partition.name, partition.features), "constraint"
    end
    local objection, blame
    for _, narrow in ipairs({with_gpus, with_room}) do
        kinds, objection, blame = narrow(kinds, job, partition, need)
        if not kinds then
            return objection, blame
        end
    end
    objection, blame = in_all(kinds, partition, need)
    return objection, blame, kinds
end

return fit
