# A client-side kubectl apply drops a key that has no value before it sends the object, so the schema's rule
# against such a key never sees it. The copy of the file that kubectl keeps in an annotation still has it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: furrow-empty-values
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [furrow.dev], apiVersions: [v1alpha1], resources: [workers], operations: [CREATE, UPDATE]}
    - apiGroups: [infrastructure.cluster.x-k8s.io]
      apiVersions: [v1alpha1]
      resources: [furrowclusters, furrowclustertemplates, furrowmachinepools, furrowmachinepooltemplates]
      operations: [CREATE, UPDATE]
  variables:
  - name: file
    expression: object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')
  - name: oldFile
    expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('')"
  # The copy is compact JSON with sorted keys, so the spec follows the object's own labels.
  - name: spec
    expression: "variables.file.indexOf('\"spec\":') < 0 ? '' : variables.file.substring(variables.file.indexOf('\"spec\":'))"
  # From the name of a map up to its first key without a value.
  - name: found
    expression: >-
      variables.spec.find(r'"(labels|secretLabels|annotations|tags|metadata)":\{("([^"\\]|\\.)*":"([^"\\]|\\.)*",)*"[^"]*":null')
  - name: parts
    expression: variables.found.split('"')
  validations:
  # A server-side apply by kubectl renews the copy too. In a template's metadata, null is how tools write a missing time.
  - expression: >-
      variables.file == variables.oldFile || !variables.file.contains('":null') || variables.found == '' ||
      variables.found.endsWith('"creationTimestamp":null')
    reason: Invalid
    message: 'a label, annotation or tag has no value: put one after a colon and a space, or write "" for an empty one'
    messageExpression: >-
      'the key ' + variables.parts[size(variables.parts) - 2] + ' in ' + variables.parts[1] +
      ' has no value: put one after a colon and a space, or write "" for an empty one'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: furrow-empty-values
spec:
  policyName: furrow-empty-values
  validationActions: [Deny]
