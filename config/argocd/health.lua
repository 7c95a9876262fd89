-- Argo CD's health check for a Worker and for a RolloutSequence. It uses none of Lua's libraries, which Argo CD does not open.
local status = obj.status or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready, stalled = conditions.Ready, conditions.Stalled

if ready == nil or status.observedGeneration ~= obj.metadata.generation then
  return {status = "Progressing", message = "the manager has not yet seen this generation"}
end
if stalled ~= nil and stalled.status == "True" then
  return {status = "Degraded", message = stalled.reason .. ": " .. stalled.message}
end
if ready.status == "True" and obj.metadata.deletionTimestamp == nil then
  return {status = "Healthy", message = ready.message}
end

local onPurpose = {Paused = true, WaitingForWindow = true, WaitingForSequence = true, Soaking = true, Suspended = true, MachineControllerStopped = true}
if onPurpose[ready.reason] then
  return {status = "Suspended", message = ready.message}
end
return {status = "Progressing", message = ready.message}
