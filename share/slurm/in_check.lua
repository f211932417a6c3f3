-- Stands in for the controller when `tarn check` runs job_submit.lua. tarn gives it load_file().
local NO_VAL, NO_VAL16 = 0xfffffffe, 0xfffe

local notices
slurm = {
    SUCCESS = 0, ERROR = -1, NO_VAL = NO_VAL, NO_VAL16 = NO_VAL16, INFINITE = 0xffffffff,
    JOB_SHARED_NONE = 0, JOB_SHARED_OK = 1, GRES_ENFORCE_BIND = 2 ^ 4, GRES_DISABLE_BIND = 2 ^ 19,
    ESLURM_ACCESS_DENIED = -1, ESLURM_ACCOUNTING_POLICY = -1, ESLURM_INVALID_TIME_LIMIT = -1,
    log_error = function() end,
    log_user = function(_, text, blame, kind)
        notices[#notices + 1] = blame and {text = text, blame = blame, kind = kind} or nil
    end,
}

local UNSET = {
    min_nodes = NO_VAL, max_nodes = NO_VAL, num_tasks = NO_VAL, pn_min_tmp_disk = NO_VAL, time_limit = NO_VAL,
    time_min = NO_VAL, cpus_per_task = NO_VAL16, ntasks_per_node = NO_VAL16, ntasks_per_tres = NO_VAL16,
    pn_min_cpus = NO_VAL16, shared = NO_VAL16, sockets_per_node = NO_VAL16, bitflags = 0, environment = {},
}

local files, facts = {}, {}
function dofile(path)
    files[path] = files[path] or load_file(path)() or true
    return files[path]
end
function loadfile(path)
    return function() return path == "/limits.lua" and {[""] = facts.limits} or facts.budgets or {} end
end

dofile("/job_submit.lua")
features = dofile("/partitions.lua").features

---@param job table without the fields that are unset
---@param known table budgets, the user's backlog, and Slurm's reservations and partitions
---@return table
function submit(job, known)
    notices, facts, slurm.reservations = {}, known, known.reservations
    dofile("/refusal.lua").in_portal = known.in_portal
    local code, nodes = tarn_job_submit(setmetatable(job, {__index = UNSET}), known.partitions, known.backlog)
    for field, unset in pairs(UNSET) do
        job[field] = job[field] ~= unset and job[field] or nil
    end
    return {is_accepted = code == slurm.SUCCESS, job = job, nodes = nodes, notices = notices}
end
