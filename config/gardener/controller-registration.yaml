# For the garden cluster. docs/gardener.md has the steps.
apiVersion: core.gardener.cloud/v1beta1
kind: ControllerRegistration
metadata:
  name: furrow
  annotations:
    security.gardener.cloud/pod-security-enforce: baseline
spec:
  # The entry for Workers stays in the provider's registration. Gardener refuses Shoots while no registration
  # has it, and would not uninstall Furrow from a seed with Workers while this one had it.
  deployment:
    policy: Always
    deploymentRefs:
    - name: furrow
