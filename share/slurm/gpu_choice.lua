-- Turns what a job says about GPUs into the partition and the resources that Slurm needs for it.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local caps = dofile(here .. "caps.lua")
local fit = dofile(here .. "fit.lua")
local gpu_memory = dofile(here .. "gpu_memory.lua")
local gpu_type = dofile(here .. "gpu_type.lua")
local gpus = dofile(here .. "gpus.lua")
local placement = dofile(here .. "placement.lua")
local refusal = dofile(here .. "refusal.lua")
local slices = dofile(here .. "slices.lua")
local type_caps = dofile(here .. "type_caps.lua")

local partitions, allowance = placement.partitions, placement.allowance
local owned = dofile(here .. "owned.lua")(partitions)
local gpu_choice = {placement = placement}

---@type string[]
local job_notes = {}

--- NUMBER, unless it is Slurm's mark for a value that was left out.
---@param number integer|nil
---@param mark integer|nil
---@return integer|nil
local function given(number, mark)
    return number ~= (mark or slurm.NO_VAL) and number or nil
end

--- Turns each spelling of "a GPU" into one shard on each node.
---@param job table
---@param partition table
local function share_gpus(job, partition)
    local wanted, wants_gpu, per_node = gpus.request_of(job), false, nil
    for _, spelling in ipairs(gpus.SPELLINGS) do
        local request, others = gpus.parse(job[spelling])
        per_node = per_node or others
        if request then
            local most = spelling == "tres_per_job" and given(job.min_nodes) or 1
            refusal.heed(refusal.INVALID_GRES, gpus.objection(partition, request, most))
            wants_gpu = true
            job[spelling] = table.concat(others, ",")
        end
    end
    local tasks = given(job.ntasks_per_tres, slurm.NO_VAL16)
    if tasks then
        job.ntasks_per_tres = slurm.NO_VAL16
        job.ntasks_per_node = tasks
        wants_gpu = true
    end
    if not wants_gpu then
        return
    end
    per_node[#per_node + 1] = "gres/shard:1"
    job.tres_per_node = table.concat(per_node, ",")
    -- A shard has no type. A partition shares GPUs of one type only, but may also have nodes with GPUs of none.
    local untyped = gpus.find_card(partition.nodes, function(card) return card.shareable and card.type == "" end)
    if untyped and wanted and wanted.type then
        job.features = (job.features or "") == "" and wanted.type or job.features .. "&" .. wanted.type
    end

    local cores, memory = gpus.parse(job.cpus_per_tres), gpus.parse(job.mem_per_tres)
    if cores then
        job.cpus_per_tres = ""
        job.pn_min_cpus = cores.count
    end
    if memory then
        job.mem_per_tres = ""
        job.min_mem_per_node = memory.count
    end
end

--- A job that may wait in several partitions needs only one of them to hold it.
---@param job table
---@return table[] kinds of node that can; none in a partition that was made by hand
local function check_fit(job)
    local all, objection, blame = {}, nil, nil
    for name in job.partition:gmatch("[^,]+") do
        if not placement.by_name[name] then
            return {}
        end
        local said, blamed, kinds = fit.objection(job, placement.by_name[name], partitions.features)
        objection, blame = objection or said, blame or blamed
        for _, kind in ipairs(not said and kinds or {}) do
            all[#all + 1] = kind
        end
    end
    if not all[1] then
        refusal.raise(refusal.NO_SUCH_NODES, blame, "%s", objection)
    end
    return all
end

--- For --gpus alone, Slurm takes GPUs from any nodes, and the job's one task sees only those of the
--- first. So such a job is held to one node, unless no node has that many.
---@param job table
local function keep_gpus_together(job)
    local request = gpus.parse(job.tres_per_job)
    local is_laid_out = given(job.max_nodes) or (given(job.min_nodes) or 1) > 1 or (given(job.num_tasks) or 1) > 1
        or given(job.ntasks_per_node, slurm.NO_VAL16) or given(job.ntasks_per_tres, slurm.NO_VAL16)
        or gpus.parse(job.tres_per_node) or gpus.parse(job.tres_per_task) or gpus.parse(job.tres_per_socket)
        or (job.req_nodes or ""):find("[,[]")
    if not request or request.count < 2 or is_laid_out then
        return
    end
    local on_one_node = setmetatable({min_nodes = 1, max_nodes = 1}, {__index = job})
    for name in job.partition:gmatch("[^,]+") do
        if placement.by_name[name] and not fit.objection(on_one_node, placement.by_name[name], partitions.features) then
            job.min_nodes, job.max_nodes = 1, 1
        end
    end
end

---@param job table
---@param partition table
function gpu_choice.shape(job, partition)
    if not placement.by_name[partition.name] then
        return
    end
    refusal.heed(refusal.INVALID_GRES, slices.shape(job, partitions))
    -- A whole node would take its GPUs from everyone else.
    if partition.shared and job.shared == slurm.JOB_SHARED_NONE then
        job.shared = slurm.JOB_SHARED_OK
    end
    local request = gpus.request_of(job)
    if partition.shared and not (request and gpus.is_unshared(partition, request)) then
        share_gpus(job, partition)
    elseif request and request.name == "shard" then
        refusal.raise(refusal.INVALID_GRES, "gres", "%s does not share GPUs; ask for --gres=gpu:1", partition.name)
    end
end

--- The resource "closed" is the GPUs that no job may open. Only root may hold one.
---@param job table
function gpu_choice.check_closed(job)
    for _, spelling in ipairs(gpus.SPELLINGS) do
        if gpus.take_out(job[spelling], "closed") then
            refusal.raise(refusal.INVALID_GRES, "gres",
                "'closed' stands for the GPUs that take no jobs; ask for --gres=gpu:1")
        end
    end
end

--- Changes to the result stay out of JOB.
---@param job table
---@return table
local function draft_of(job)
    return setmetatable({}, {__index = job})
end

--- Gives the job the GPUs that it means, and returns the kinds of node that can run it.
---@param job table
---@param partition table
---@return table[]
local function fit_gpus(job, partition)
    gpu_choice.shape(job, partition)
    keep_gpus_together(job)
    return check_fit(job)
end

--- Gives a job whose constraint names types of GPU the first of them that its other needs allow.
---@param job table
---@param partition table
local function choose_gpu_type(job, partition)
    local types = gpu_type.choices(job, placement.kinds_in(job.partition))
    local chosen = types[1]
    for _, type in ipairs(types[2] and types or {}) do
        local draft = draft_of(job)
        gpus.set_type(draft, type)
        if pcall(fit_gpus, draft, partition) then
            chosen = type
            break
        end
    end
    if chosen then
        gpus.set_type(job, chosen)
        job_notes[#job_notes + 1] = types[2]
            and ("Slurm cannot wait for one of several types of GPU here, so the job waits for %s."):format(chosen)
    end
end

--- Meets a job's least GPU memory in the first way that its other needs allow.
---@param job table
---@param partition table
local function choose_gpu_memory(job, partition)
    local gigabytes, objection = gpu_memory.wanted(job.features)
    refusal.heed(refusal.INVALID_FEATURE, objection, "constraint")
    if not gigabytes or not placement.by_name[partition.name] then
        return
    end
    local kinds = placement.kinds_in(job.partition)
    local ways, lack = gpu_memory.ways(job, kinds, gigabytes, partition)
    refusal.heed(refusal.INVALID_FEATURE, lack, "constraint")
    local chosen = ways[1]
    for _, way in ipairs(ways) do
        local draft = draft_of(job)
        gpu_memory.apply(draft, way)
        if pcall(fit_gpus, draft, partition) then
            chosen = way
            break
        end
    end
    gpu_memory.apply(job, chosen)
    job_notes[#job_notes + 1] = gpu_memory.describe(chosen, ways, kinds)
end

--- Gives the job the GPUs that it means within its limits, and returns the kinds of node that can run it.
---@param job table
---@param partition table
---@return table[]
local function fit_limits(job, partition)
    local kinds = fit_gpus(job, partition)
    for name in job.partition:gmatch("[^,]+") do
        local each = placement.by_name[name]
        if each then
            local limit = allowance.gpus(each)
            local is_own = limit ~= each.gpu_limit and limit ~= partitions.caps.gpus
            refusal.heed(slurm.ESLURM_ACCOUNTING_POLICY, caps.hold_gpus(job, each, kinds, limit, is_own))
            refusal.heed(slurm.ESLURM_ACCOUNTING_POLICY,
                type_caps.objection(job, each, kinds, allowance.room(each).types))
        end
    end
    return kinds
end

--- The first of TYPES with which the job passes TEST, or nil.
---@param job table
---@param partition table
---@param types string[]
---@param test function
---@return string|nil
local function find_type(job, partition, types, test)
    for _, type in ipairs(types) do
        local draft = draft_of(job)
        gpus.set_type(draft, type)
        if pcall(test, draft, partition) then
            return type
        end
    end
    return nil
end

--- Keeps a job that names no type of GPU from getting round a cap on one. Slurm knows the types of a whole node.
---@param job table
---@param partition table
---@return string|nil note as from type_caps.keep_off()
local function respect_type_caps(job, partition)
    local capped, kinds = allowance.room(partition).types, placement.kinds_in(job.partition)
    if partition.shared or partition.whole_nodes or job.shared == slurm.JOB_SHARED_NONE
        or not type_caps.can_dodge(job, kinds, capped) then
        return nil
    end
    local note = type_caps.keep_off(job, partition, capped, partitions.features)
    if note then
        return note
    end
    local reach = type_caps.within_reach(job, kinds, partitions.features)
    local types = type_caps.choices(gpus.find_card(reach, function(card) return not card.slice end)
        and reach or kinds, capped)
    local chosen = find_type(job, partition, types, fit_limits) or find_type(job, partition, types, fit_gpus)
    if not chosen then
        fit_gpus(draft_of(job), partition)
    end
    gpus.set_type(job, chosen or types[1])
    job_notes[#job_notes + 1] = types[2]
        and ("Some types of GPU have a limit of their own, so the job waits for one type: %s."):format(chosen)
    return nil
end

---@param job table
---@return string
local function account_of(job)
    return (job.account or job.default_account or ""):lower()
end

--- Settles the job's partition and GPUs. Returns the partition, the kinds of node that can run it, and a note for its
--- AdminComment.
---@param job table
---@return table, table[], string|nil
local function settle(job)
    local partition = placement.place(job)
    local owner = partition.owner or partition.kind ~= "preemptible" and owned.owner_of_named(job)
    if owner and owner ~= account_of(job) and account_of(job) ~= "" then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "partition nodelist account",
            "those nodes belong to the project %s; its members add --account=%s, and others borrow them with "
                .. "--qos=preemptible and no --partition", owner, owner)
    end
    choose_gpu_type(job, partition)
    choose_gpu_memory(job, partition)
    local note = respect_type_caps(job, partition)
    local kinds = fit_limits(job, partition)
    return partition, note and type_caps.split(kinds, allowance.room(partition).types) or kinds, note
end

--- The named partitions that have the GPUs which the job asks for by type or memory. Those that give
--- just what is asked for come first, and those that share GPUs count only if no other has them.
---@param request table
---@param gigabytes integer|nil
---@return table[]
local function partitions_with(request, gigabytes)
    local plain, whole, shared = {}, {}, {}
    for _, partition in ipairs(partitions) do
        if partition.kind == "named" and not partition.owner and gpus.are_in(partition, request, gigabytes) then
            local is_share = partition.shared and not gpus.is_unshared(partition, request)
            table.insert(is_share and shared or partition.whole_nodes and whole or plain, partition)
        end
    end
    for _, partition in ipairs(whole) do
        plain[#plain + 1] = partition
    end
    return (plain[1] or not request.type) and plain or shared
end

--- A job that names no partition, and asks for GPUs that the default one lacks, goes where they are.
---@param job table
local function follow_gpus(job)
    local request, gigabytes = gpus.request_of(job), gpu_memory.wanted(job.features)
    local usual = placement.usual
    if job.partition or job.qos == "preemptible" or not request or not (request.type or gigabytes)
        or usual and gpus.are_in(usual, request, gigabytes) then
        return
    end
    local account = account_of(job)
    local candidates, first = partitions_with(request, gigabytes), nil
    for _, partition in ipairs(candidates) do
        if not partition.accounts or account == "" or partition.accounts:find(" " .. account .. " ", 1, true) then
            local draft = draft_of(job)
            draft.partition, first = partition.name, first or partition
            if pcall(settle, draft) then
                first = partition
                break
            end
        end
    end
    if first then
        job.partition = first.name
    elseif candidates[1] then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "account " .. refusal.GPU_OPTIONS,
            "those GPUs are in partition %s, which is not open to the account '%s'; ask for other GPUs, or for "
                .. "--account=%s", candidates[1].name, account, candidates[1].accounts:match("%S+"))
    end
end

--- Sends a job that names no partition to its project's own nodes, if they can run it. Returns the partition that
--- could take it when those are busy, and the kinds of node there; or nil.
---@param job table
---@return table|nil, table[]|nil
local function go_to_own_nodes(job)
    local own = not job.partition and job.qos ~= "preemptible" and owned.partition_for(job, account_of(job))
    if not own then
        return nil
    end
    local at_home, elsewhere = draft_of(job), draft_of(job)
    at_home.partition = own.name
    local fits, request = pcall(settle, at_home), gpus.request_of(job)
    if fits and not given(job.time_limit) then
        elsewhere.time_limit = own.default_minutes
    end
    local can_go, other, kinds = false, nil, nil
    if not owned.owner_of_named(job) and pcall(follow_gpus, elsewhere) then
        can_go, other, kinds = pcall(settle, elsewhere)
    end
    -- If neither can run it, the objection of its own nodes says more, unless they lack its type of GPU.
    if fits or not can_go and not (request and gpus.wrong_type(own, request)) then
        job.partition = own.name
    end
    local is_unchanged = can_go and not other.shared and not other.whole_nodes
        and (gpus.request_of(elsewhere) or {}).type == (gpus.request_of(at_home) or {}).type
    if fits and is_unchanged and not job.reservation and (job.het_job_offset or slurm.NO_VAL) == slurm.NO_VAL then
        return other, kinds
    end
    return nil
end

--- Adds to the refusal FAILURE that the job could borrow owned nodes, if that is so.
---@param failure table|string
---@param job table as it came
local function suggest_borrowing(failure, job)
    job.qos = "preemptible"
    if type(failure) == "table" and not owned.owner_of_named(job) and pcall(settle, job) then
        failure.message = failure.message .. ", or borrow a project's own nodes with --qos=preemptible"
    end
end

--- Settles the job's partition and GPUs. Returns the partition, the kinds of node that can run the job, and a table:
---
---   notes            what its owner is told once it is accepted
---   comment          for its AdminComment, or nil
---   overflow         for a job on its project's own nodes, the partition that it may move to, or nil
---   overflow_kinds   the kinds of node that can run it there
---@param job table
---@return table, table[], table
function gpu_choice.settle(job)
    local overflow, overflow_kinds = go_to_own_nodes(job)
    if owned.exist and not job.partition then
        local draft = draft_of(job)
        local fits, failure = pcall(function() follow_gpus(draft) return settle(draft) end)
        if not fits then
            suggest_borrowing(failure, draft_of(job))
            error(failure, 0)
        end
    end
    follow_gpus(job)
    job_notes = {}
    local partition, kinds, comment = settle(job)
    return partition, kinds,
        {notes = job_notes, comment = comment, overflow = overflow, overflow_kinds = overflow_kinds}
end

return gpu_choice
