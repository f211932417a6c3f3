-- Runs inside the controller, and inside `tarn check`. It places jobs and fills in defaults; partitions
-- and QOS hold the limits. Everything that it knows of the site is in partitions.lua.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local bookings = dofile(here .. "bookings.lua")
local caps = dofile(here .. "caps.lua")
local cron = dofile(here .. "cron.lua")
local defaults = dofile(here .. "defaults.lua")
local disk = dofile(here .. "disk.lua")
local fit = dofile(here .. "fit.lua")
local gpu_choice = dofile(here .. "gpu_choice.lua")
local gpu_memory = dofile(here .. "gpu_memory.lua")
local gpu_type = dofile(here .. "gpu_type.lua")
local gpu_weights = dofile(here .. "gpu_weights.lua")
local gpus = dofile(here .. "gpus.lua")
local queue_limits = dofile(here .. "queue_limits.lua")
local refusal = dofile(here .. "refusal.lua")
local spare = dofile(here .. "spare.lua")
local submission = dofile(here .. "submission.lua")
local type_caps = dofile(here .. "type_caps.lua")
local windows = dofile(here .. "windows.lua")
local check_budget = dofile(here .. "budget_check.lua")
local core_kinds = dofile(here .. "cores.lua")

-- The controller would read a file again for each dofile(), and the site's table can be large.
local placement = gpu_choice.placement
local partitions, allowance = placement.partitions, placement.allowance

local COMMENT_MAX = 1024

local has_core_kinds = false
for _, partition in ipairs(partitions) do
    has_core_kinds = has_core_kinds or partition.fast ~= nil
end

--- NUMBER, unless it is Slurm's mark for a value that was left out.
---@param number integer|nil
---@param mark integer|nil
---@return integer|nil
local function given(number, mark)
    return number ~= (mark or slurm.NO_VAL) and number or nil
end

--- A job with one kind of core is held to its fewest nodes, which must have enough GPUs.
---@param job table
---@param partition table
local function count_gpu_nodes(job, partition)
    local per_task, in_all = gpus.parse(job.tres_per_task), gpus.parse(job.tres_per_job)
    local count = in_all and in_all.count or per_task and per_task.count * (given(job.num_tasks) or 1)
    if count and (partition.gpus_per_node or 0) > 0 and not given(job.max_nodes) then
        job.min_nodes = math.max(math.ceil(count / partition.gpus_per_node), given(job.min_nodes) or 1)
    end
end

--- Slurm cuts a job with one kind of core down to its tasks' cores before it counts those of its
--- GPUs, and then finds too few. So the tasks get the GPUs' cores.
---@param job table
local function spread_gpu_cores(job)
    local per_gpu = gpus.parse(job.cpus_per_tres)
    local per_task, in_all = gpus.parse(job.tres_per_task), gpus.parse(job.tres_per_job)
    local request = per_task or in_all or gpus.parse(job.tres_per_node)
    if not per_gpu or not request then
        return
    end
    local nodes = given(job.min_nodes) or 1
    local count = request.count * (in_all and 1 or nodes)
    local tasks = given(job.num_tasks) or nodes * (given(job.ntasks_per_node, slurm.NO_VAL16) or 1)
    local each = per_task and per_task.count or count / tasks
    job.cpus_per_tres = ""
    job.cpus_per_task = math.max(math.floor(per_gpu.count * each + 1e-6), 1)
    job.min_cpus = tasks * job.cpus_per_task
end

---@param job table
---@param partition table
---@param kinds table[] of node
---@param has_gpu_cores boolean whether the job came with --cpus-per-gpu
local function choose_cores(job, partition, kinds, has_gpu_cores)
    local kind, objection = core_kinds.wanted(job.features)
    -- On other sites the word is a plain feature.
    if not has_core_kinds then
        kind, objection = nil, nil
    end
    if not has_gpu_cores then
        defaults.give_cores(job, partition, kinds, kind)
    end
    if kind then
        count_gpu_nodes(job, partition)
        spread_gpu_cores(job)
        objection = core_kinds.objection(job, partition, kind)
        core_kinds.confine(job, partition, kind)
    end
    refusal.heed(refusal.INVALID_FEATURE, objection, "constraint")
    defaults.count_mixed_cores(job)
    defaults.divide_cores(job)
end

--- Slurm forgets where a job's output went minutes after its end, and `tarn why` needs to know.
---@param job table
local function note_output(job)
    local function escaped(path)
        return ((path or ""):gsub("[^%w/._%%-]", function(byte) return ("=%02x"):format(byte:byte()) end))
    end
    local note = ("tarn:1 output:%s error:%s"):format(escaped(job.std_out), escaped(job.std_err))
    if (job.std_out or job.std_err) and not job.admin_comment and #note < COMMENT_MAX then
        job.admin_comment = note
    end
end

--- Refuses a job that is over its owner's limits on cores and memory, and has Slurm count its GPUs toward theirs.
---@param job table with its defaults
---@param partition table
---@param kinds table[]
local function apply_limits(job, partition, kinds)
    local room, entry = allowance.room(partition), allowance.entry()
    refusal.heed(slurm.ESLURM_ACCOUNTING_POLICY, caps.hold_cores(job, partition, kinds, room))
    refusal.heed(refusal.NO_SUCH_NODES, caps.add_part(job, partition, kinds, room))
    local is_borrowed = partition.kind == "preemptible"
    refusal.heed(slurm.ESLURM_ACCOUNTING_POLICY, caps.take_licenses(job, partition, kinds, {
        slices = partitions.has_slices and (partition.gpu_limit or not partition.owner and room.gpus),
        project = entry.counts_project and not is_borrowed and not partition.owner,
        member = entry.counts_member and not is_borrowed,
    }))
end

--- Notes where tarn may move a job that waits for its project's own nodes. See feature/limits/overflow.h.
---@param job table
---@param other table|nil a partition
local function note_overflow(job, other)
    if not other then
        return
    end
    local objection, _, kinds = fit.objection(job, other, partitions.features)
    local draft = setmetatable({}, {__index = job})
    if not objection and not caps.hold_cores(draft, other, kinds, allowance.room(other)) then
        job.admin_comment = (job.admin_comment or "tarn:1") .. (" overflow:%s:%s"):format(job.partition, other.name)
    end
end

---@param job table
---@param backlog table<string, integer>|nil
---@return table[] kinds of node that can run it
local function submit(job, backlog)
    local key = submission.receive(job)
    if job.user_id ~= 0 then
        gpu_choice.check_closed(job)
    end
    local has_gpu_cores = gpus.parse(job.cpus_per_tres) ~= nil
    spare.release(job)
    gpu_type.fold_case(job)
    allowance.load(job, job.account or job.default_account)
    local partition, kinds, settled = gpu_choice.settle(job)
    local job_notes, all_kinds = settled.notes, {}
    for _, list in ipairs({kinds, settled.overflow_kinds}) do
        for _, kind in ipairs(list) do
            all_kinds[#all_kinds + 1] = kind
        end
    end
    local qos = allowance.qos(job, partition)
    if qos then
        job.qos = qos
    end
    refusal.heed(refusal.INVALID_GRES, disk.reserve(job, partitions.local_disk), "tmp")
    queue_limits.check_backlog(job, partitions.max_queued, backlog or {})
    check_budget(job, partition, all_kinds, partitions)
    choose_cores(job, partition, kinds, has_gpu_cores)
    job_notes[#job_notes + 1] = defaults.give_memory(job, partition, kinds, partitions.has_other_users)
    if kinds[1] then
        apply_limits(job, partition, kinds)
        gpu_weights.count(job, partition, all_kinds, partitions)
        spare.reserve(job, placement.look_up(job.partition), kinds)
    end
    queue_limits.check_rate(job, partitions.max_queued)
    note_output(job)
    if settled.comment then
        job.admin_comment = (job.admin_comment or "tarn:1") .. settled.comment
    end
    if job.cron_job then
        cron.prepare(job, partitions.has_other_users)
    else -- Slurm lets nobody move an entry of scrontab.
        note_overflow(job, settled.overflow)
    end
    submission.note_key(job, key)
    for _, note in ipairs(job_notes) do
        slurm.log_user("%s", note)
    end
    return kinds
end

--- Bookings of single GPUs hold only against a request that names no type, and a cap on a type only against one
--- that does. So a job with a capped type keeps it, and such GPUs are booked by whole nodes.
---@param request table a new job, or a change to JOB
---@param job table
local function respect_bookings(request, job)
    local wanted = gpus.request_of(request)
    if not (wanted and wanted.type and allowance.room(placement.look_up(job.partition)[1]).types[wanted.type]) then
        bookings.respect(request, request.features or job.features, placement.kinds_in(job.partition))
    end
end

--- Refuses a change by which a job would get round its owner's limits.
---@param change table
---@param job table
---@param current table its partition
local function check_limits_of_change(change, job, current)
    local entry, capped = allowance.entry(), allowance.room(current).types
    refusal.heed(slurm.ESLURM_ACCESS_DENIED, caps.objection_to_change(change, job, partitions, entry))
    if change.account and change.account:lower() ~= job.account
        and (current.owner or next(entry) or allowance.find(job, change.account)) then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "account", "those projects have other limits; submit a new job")
    end
    local kinds = placement.kinds_in(change.partition or job.partition)
    local moves = change.exc_nodes or change.partition and change.partition ~= job.partition
    if not current.shared and (type_caps.can_dodge(change, kinds, capped)
        or moves and not gpus.request_of(change) and type_caps.can_dodge(job, kinds, capped)) then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "gres",
            "some types of GPU have a limit of their own; name a type, or submit a new job")
    end
    if entry.minutes and current.kind ~= "by_time" then
        placement.check_time(current, given(change.time_limit))
    end
end

--- tarn names a job's QOS when it brings the job into line with new limits, or moves it off its owner's nodes.
---@param change table
---@param job table
local function follow_limits(change, job)
    -- The change of a whole array also comes to its running tasks.
    if job.job_state % 256 ~= 0 then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "qos", "the job has started")
    end
    local list = change.partition or job.partition
    local partition = placement.look_up(list)[1]
    if change.exc_nodes and not partition.shared and not partition.whole_nodes then
        type_caps.catch_up(change, job, placement.kinds_in(list),
            allowance.room(partition).types, partitions.features)
    end
end

--- Owners may move a waiting job between named partitions that treat jobs alike. Where time
--- selects the partition, it goes on doing so.
---@param change table
---@param job table
---@param is_root boolean
local function modify(change, job, is_root)
    local current = placement.look_up(job.partition)[1]
    local minutes = given(change.time_limit) or job.time_limit
    local is_pending = job.job_state % 256 == 0
    allowance.load(job, job.account)
    if not is_root and change.qos and change.qos ~= job.qos then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "qos", "a job keeps its QOS")
    end
    if not is_root and given(change.pn_min_tmp_disk) then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "tmp", "a job keeps its --tmp")
    end
    if change.features and core_kinds.wanted(change.features) ~= core_kinds.wanted(job.features) then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "constraint", "a job keeps its kind of cores")
    end
    if change.features and change.features ~= job.features and gpu_memory.wanted(change.features) then
        refusal.raise(slurm.ESLURM_ACCESS_DENIED, "constraint", "submit a new job to ask for other GPU memory")
    end
    if not is_root then
        gpu_choice.check_closed(change)
        refusal.heed(slurm.ESLURM_ACCESS_DENIED, gpu_weights.objection_to_change(change, job, partitions))
        check_limits_of_change(change, job, current)
    elseif change.qos then
        follow_limits(change, job)
    end
    if change.partition and change.partition ~= job.partition then
        for _, partition in ipairs(is_root and {} or placement.look_up(change.partition)) do
            if current.kind ~= "named" or not placement.alike(current, partition) then
                refusal.raise(slurm.ESLURM_ACCESS_DENIED, "partition", "submit a new job to use %s", partition.name)
            end
            placement.check_time(partition, given(minutes))
        end
    elseif current.kind == "by_time" and is_pending and given(change.time_limit) then
        local tier = placement.tier_for(minutes) or placement.usual
        if not is_root and allowance.entry().minutes then
            placement.check_time(tier, minutes)
        end
        change.partition = tier and tier.name or job.partition
    end
    gpu_type.fold_case(change)
    gpu_choice.shape(change, current)
    if not is_root then
        refusal.heed(slurm.ESLURM_ACCESS_DENIED, spare.objection_to_change(change, job, current))
    end
    spare.keep(change, job)
    disk.keep(change, job)
    respect_bookings(change, job)
end

--- Slurm accepts a job whose filter fails, so a fault here must become a refusal too. It ignores what
--- follows a message, where `tarn check` finds the options to blame.
---@param ok boolean
---@param failure table|string|nil
---@return integer
local function verdict(ok, failure)
    if ok then
        return slurm.SUCCESS
    end
    local is_fault = type(failure) ~= "table"
    slurm.log_user("%s", is_fault and "tarn's job filter failed: " .. tostring(failure) or failure.message,
        not is_fault and failure.blame or nil)
    return is_fault and slurm.ERROR or failure.code
end

--- For `tarn check`: also gives the kinds of node that can run the job.
function tarn_job_submit(job, slurm_partitions, backlog)
    pcall(windows.choose_day, job)
    local ok, result = pcall(submit, job, backlog)
    if ok then
        windows.notify(job, slurm_partitions, result)
    end
    return verdict(ok, result), ok and result or nil
end

--- Root's jobs in this partition only keep disabled GPUs from being allocated.
local function is_placeholder(job, uid)
    return uid == 0 and job.partition == "tarn-hold"
end

function slurm_job_submit(job, slurm_partitions, uid)
    if is_placeholder(job, uid) then
        return slurm.SUCCESS
    end
    local code = tarn_job_submit(job, slurm_partitions)
    if code ~= slurm.SUCCESS then
        return code
    end
    return verdict(pcall(respect_bookings, job, job))
end

function slurm_job_modify(change, job, _, uid)
    if is_placeholder(job, uid) then
        return slurm.SUCCESS
    end
    return verdict(pcall(modify, change, job, uid == 0))
end
