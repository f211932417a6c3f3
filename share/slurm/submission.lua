-- Brings sbatch's command line into the job's environment, which Slurm has on disk before it answers.
-- So a job that the controller forgets can be submitted again. Nothing else leads from the one filter
-- to the other, so it travels before the job's comment.
local submission = {}

local MARK = "tarn-command:"
local LONGEST = 32768

--- In sbatch.
---@param options table
function submission.send(options)
    local file = io.open("/proc/self/cmdline", "rb")
    local words = file:read("*a"):gsub("[^%w/._=,:-]", function(byte) return ("%%%02x"):format(byte:byte()) end)
    file:close()
    if #words < LONGEST and not (options.comment or ""):find(MARK, 1, true) then
        options.comment = MARK .. words:gsub("%%00", " "):sub(1, -2) .. ";" .. (options.comment or "")
    end
end

--- In the controller. Whatever the user has put under that name is replaced.
---@param job table
function submission.receive(job)
    local words, comment = (job.comment or ""):match("^" .. MARK:gsub("%-", "%%-") .. "([^;]*);(.*)")
    if words then
        job.comment = comment
    end
    if (job.het_job_offset or 0) % slurm.NO_VAL > 0 then
        job.environment.TARN_SUBMISSION = ""
    elseif job.script then
        job.environment.TARN_SUBMISSION = ("%d%s"):format(job.user_id, words and " " .. words or "")
    end
end

return submission
