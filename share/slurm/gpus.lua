-- Reading GPU requests, for the filters.
local gpus = {}

-- What a generic resource's name starts with. It changed in 23.11, and this constant came in
-- 23.11.2; a filter is not told the release.
gpus.PREFIX = slurm.GRES_ONE_TASK_PER_SHARING and "gres/" or "gres:"

-- The fields of a job that can ask for GPUs.
gpus.SPELLINGS = {"tres_per_node", "tres_per_job", "tres_per_socket", "tres_per_task"}

--- Reads a list such as "gres:gpu:h200:2,gres:nic:1". As in Slurm, the last count for a type holds.
---@param list string|nil
---@return table|nil request its name ("gpu" or "shard"), type, count and prefix, and whether it is_mixed of types
---@return string[] others the items that are no GPUs
function gpus.parse(list)
    local request, others, counts = {}, {}, {}
    for item in (list or ""):gmatch("[^,]+") do
        local prefix = item:match("^gres[:/]") or ""
        local name, rest = item:sub(#prefix + 1):match("^(%a+)(.*)$")
        if name ~= "gpu" and name ~= "shard" or not (rest == "" or rest:find("^[:=]")) then
            others[#others + 1] = item
        elseif not rest:find("[:=]0+$") then
            local type = rest:gsub("[:=]%d+$", ""):match("^:(.+)")
            request.is_mixed = request.is_mixed or type and request.type and type ~= request.type
            request.name, request.prefix, request.type = name, prefix, type or request.type
            counts[type or ""] = tonumber(rest:match("[:=](%d+)$")) or 1
        end
    end
    local typed = 0
    for type, count in pairs(counts) do
        typed = typed + (type ~= "" and count or 0)
    end
    request.count = math.max(typed, counts[""] or 0)
    return request.name and request or nil, others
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
