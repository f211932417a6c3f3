-- Reading GPU requests, for job_submit.lua and cli_filter.lua.
local gpus = {}

-- What a generic resource's name starts with. It changed in 23.11, and this constant came in
-- 23.11.2; a filter is not told the release.
gpus.PREFIX = slurm.GRES_ONE_TASK_PER_SHARING and "gres/" or "gres:"

--- Reads a list such as "gres:gpu:h200:2,gres:nic:1".
---@param list string|nil
---@return table|nil request its name ("gpu" or "shard"), type, count and prefix
---@return string[] others the items that are no GPUs
function gpus.parse(list)
    local request, others = nil, {}
    for item in (list or ""):gmatch("[^,]+") do
        local prefix = item:match("^gres[:/]") or ""
        local name, rest = item:sub(#prefix + 1):match("^(%a+)(.*)$")
        if (name == "gpu" or name == "shard") and (rest == "" or rest:find("^[:=]")) then
            local count = tonumber(rest:match("[:=](%d+)$")) or 1
            request = {
                name = name,
                prefix = prefix,
                type = rest:gsub("[:=]%d+$", ""):match("^:(.+)"),
                count = count + (request and request.count or 0),
            }
        else
            others[#others + 1] = item
        end
    end
    return request and request.count > 0 and request or nil, others
end

--- What to tell a user who asks for a type of GPU that PARTITION lacks; nil if it has it.
---@param partition table
---@param request table
---@return string|nil
function gpus.wrong_type(partition, request)
    local types = partition.gpu_types
    if not request.type or (" " .. types .. " "):find(" " .. request.type .. " ", 1, true) then
        return nil
    end
    return ("partition %s has no GPUs of type %s; %s"):format(partition.name, request.type,
        types == "" and "leave the type out" or "it has: " .. types)
end

--- Why a shared partition cannot give REQUEST, or nil if it can.
---@param partition table
---@param request table
---@param most integer how many GPUs this spelling may ask for
---@return string|nil
function gpus.objection(partition, request, most)
    if request.count > most then
        return ("partition %s gives a job a share of one GPU on each node; ask for --gres=gpu:1")
            :format(partition.name)
    end
    return gpus.wrong_type(partition, request)
end

return gpus
