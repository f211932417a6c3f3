-- How the job filter refuses a request. job_submit.lua turns the error into Slurm's code and a message.
local refusal = {
    -- From slurm_errno.h. Slurm prints its own text for the code after tarn's message.
    INVALID_PARTITION = 2000,
    NO_PARTITION = 2001,
    NO_SUCH_NODES = 2014,
    INVALID_FEATURE = 2029,
    INVALID_GRES = 2072,
    GPU_OPTIONS = "gres gpus gpus-per-node gpus-per-task gpus-per-socket",
    -- The check sets this when its messages are for the portal, whose reader has no commands.
    in_portal = false,
}

--- Ends the request with a message for the user.
---@param code integer
---@param blame string the options that `tarn check` points at, the likeliest first
---@param format string
function refusal.raise(code, blame, format, ...)
    error({code = code, blame = blame, message = format:format(...)})
end

--- Refuses the job if there is an OBJECTION.
---@param code integer
---@param objection string|nil
---@param blame string|nil the options that ask for GPUs, if left out
function refusal.heed(code, objection, blame)
    if objection then
        refusal.raise(code, blame or refusal.GPU_OPTIONS, "%s", objection)
    end
end

return refusal
