-- In a partition that shares GPUs a job holds a shard, not a GPU, so a step that asks for a GPU would be
-- refused. This makes srun ask for the shard.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local partitions = dofile(here .. "partitions.lua")
local gpus = dofile(here .. "gpus.lua")

local SPELLINGS = {"gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"}
-- A filter cannot unset these. Those that a step would inherit are unset by the task prolog.
local PER_GPU = {
    ["cpus-per-gpu"] = "cpus-per-task",
    ["mem-per-gpu"] = "mem",
    ["ntasks-per-gpu"] = "ntasks-per-node",
}

---@param options table
---@return table|nil
local function partition_of(options)
    local name = os.getenv("SLURM_JOB_ID") and os.getenv("SLURM_JOB_PARTITION") or options.partition
    for _, partition in ipairs(partitions) do
        if name and name:match("^[^,]*") == partition.name or not name and partition.default then
            return partition
        end
    end
    return nil
end

--- Leaves a request that cannot be met as it is, for the controller to refuse with the reason.
---@param options table
---@param partition table
local function ask_for_shard(options, partition)
    local wanted, others = gpus.parse(options.gres)
    if wanted and gpus.objection(partition, wanted, 1) then
        return
    end
    local nodes = tonumber(os.getenv("SLURM_JOB_NUM_NODES") or (options.nodes or ""):match("^%d+"))
    for _, spelling in ipairs(SPELLINGS) do
        local request = options[spelling] and gpus.parse("gpu:" .. options[spelling])
        local most = spelling == "gpus" and nodes or 1
        if request and gpus.objection(partition, request, most) then
            return
        end
        wanted = wanted or request
    end
    if wanted then
        for _, spelling in ipairs(SPELLINGS) do
            if options[spelling] then
                options[spelling] = ""
            end
        end
        others[#others + 1] = "shard:1"
        options.gres = table.concat(others, ","):gsub("gres[:/]", "")
    end
end

---@param options table srun's
---@return integer
return function(options)
    local partition = partition_of(options)
    if not partition or not partition.shared then
        return slurm.SUCCESS
    end
    for option, instead in pairs(PER_GPU) do
        local value = tonumber((options[option] or ""):match("^%d+")) or 0
        if value > 0 and value < slurm.NO_VAL16 then
            slurm.log_error("%s", ("%s shares its GPUs, so srun cannot take --%s there; use --%s")
                :format(partition.name, option, instead))
            return slurm.ERROR
        end
    end
    ask_for_shard(options, partition)
    return slurm.SUCCESS
end
