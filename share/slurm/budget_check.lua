-- Whether a job fits its project's budget, and the limits on GPU hours. Slurm enforces them too, but would let
-- the job wait for ever, or refuse it with no figures.
local here = debug.getinfo(1, "S").source:match("^@(.*/)")
local gpu_weights = dofile(here .. "gpu_weights.lua")
local refusal = dofile(here .. "refusal.lua")

local BLAME = "time " .. refusal.GPU_OPTIONS
-- budgets.lua is rounded to this many minutes.
local SLACK = 1e-3

--- NUMBER, unless it is Slurm's mark for a value that was left out.
---@param number integer|nil
---@param mark integer|nil
---@return integer|nil
local function given(number, mark)
    return number ~= (mark or slurm.NO_VAL) and number or nil
end

local loaded, first_line, user_names = {}, nil, {}

--- The table that feature/usage/balances.h describes. It can be large, and its first line changes with it.
---@return table
local function read_balances()
    local file = io.open(here .. "budgets.lua")
    local line = file and file:read("*l")
    if file then
        file:close()
    end
    if not line or line ~= first_line then
        local read = loadfile(here .. "budgets.lua")
        loaded, first_line, user_names = read and read() or {}, line, {}
    end
    return loaded
end

--- Slurm may ask a directory server for the name.
---@param job table
---@return string|nil
local function user_of(job)
    if job.user_id and not user_names[job.user_id] then
        user_names[job.user_id] = job.user_name
    end
    return user_names[job.user_id]
end

--- The balances that bind JOB in ACCOUNT.
---@param job table
---@param account string
---@return table[]
local function balances_of(job, account)
    -- A bar separates the parts of the table's keys. Slurm refuses a job that has no account, or such a one.
    local all = account:find("^[^|]+$") and read_balances() or {}
    local found = {all[account]}
    local user = all["|"] and user_of(job)
    for _, key in ipairs({account .. "|", user and account .. "|" .. user:lower() or nil}) do
        for _, balance in ipairs(all[key] or {}) do
            found[#found + 1] = balance
        end
    end
    return found
end

---@param balances table[]
---@param field string the minutes that are not to be counted on
---@return table balance with the least room, number room
local function tightest(balances, field)
    local found, least = nil, math.huge
    for _, balance in ipairs(balances) do
        local room = balance.left - (balance[field] or 0)
        if room < least then
            found, least = balance, room
        end
    end
    return found, least
end

---@param balance table
---@param account string
---@return string
local function describe(balance, account)
    if not balance.holder then
        return ("%s has %.2f of its budget of %.2f left"):format(account, balance.left / 60, balance.total / 60)
    end
    return ("%.2f are left of the %.2f%s that %s may use"):format(balance.left / 60, balance.total / 60,
        balance.per ~= "" and " a " .. balance.per or "", balance.holder)
end

---@param job table
---@param partition table
---@param kinds table[]
---@param site table
return function(job, partition, kinds, site)
    local account = (job.account or job.default_account or ""):lower()
    local balances = balances_of(job, account)
    if not balances[1] or not kinds[1] then
        return
    end
    -- Slurm would give a job with no time limit all the time that the budget allows.
    job.time_limit = given(job.time_limit) or partition.default_minutes
    local rate, why, cheaper = gpu_weights.rate(job, partition, kinds, site)
    local need = rate * job.time_limit
    if need == 0 then
        return
    end
    refusal.heed(refusal.INVALID_GRES, gpu_weights.objection(job, kinds, site))
    -- Slurm cannot make a job wait for what jobs in other projects may give back.
    local balance, room = tightest(balances, "elsewhere")
    if need > room + SLACK then
        local fits = math.floor((room + SLACK) / rate)
        refusal.raise(slurm.ESLURM_ACCOUNTING_POLICY, BLAME,
            "the job could take %.2f GPU hours%s, and %s%s. Ask for %s%s%s", need / 60, why, describe(balance, account),
            room < balance.left and ("; jobs that run in other projects may still use %.2f of them")
                :format(balance.elsewhere / 60) or "",
            fits > 0 and ("--time=%d:%02d:00 or less, or for "):format(math.floor(fits / 60), fits % 60) or "",
            room > 0 and cheaper or "",
            refusal.in_portal and "more on the page " .. (balance.holder and "Limits" or "Requests")
                or balance.holder and "more with 'tarn limit request'" or "more with 'tarn request new gpu-hours'")
    end
    balance, room = tightest(balances, "held")
    if need > room + SLACK then
        local state = balance.holder and describe(balance, account) .. ", of which"
            or ("%s has %.2f left, of which its"):format(account, balance.left / 60)
        slurm.log_user("%s", ("The job could take %.2f GPU hours%s. %s running jobs may still use %.2f, so this one "
            .. "starts only if they end early."):format(need / 60, why, state, balance.held / 60), BLAME, "budget")
    end
end
