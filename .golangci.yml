version: "2"

run:
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [depguard, errorlint, ginkgolinter, gocritic, misspell, nilerr, revive, unconvert, unparam]
  disable: [govet] # `make lint` runs go vet itself.
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      dot-import-whitelist: &dot-imports
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/onsi/gomega/gstruct
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,Gomega,gomega.Gomega"}]
        - name: context-keys-type
        - name: dot-imports
          arguments: [{allowedPackages: *dot-imports}]
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
          arguments: [disableStutteringCheck]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming
    # Imports point one way: cmd, internal, controllers, actuator, providers, api. Tests may import anything.
    depguard:
      rules:
        api:
          files: ["${base-path}/api/**", "!$test"]
          list-mode: lax
          allow: [github.com/furrow-dev/furrow/api]
          deny:
            - {pkg: github.com/furrow-dev/furrow, desc: api imports nothing else of Furrow}
        providers:
          files: ["${base-path}/providers/**", "!$test"]
          list-mode: lax
          allow: [github.com/furrow-dev/furrow/api, github.com/furrow-dev/furrow/providers]
          deny:
            - {pkg: github.com/furrow-dev/furrow, desc: a backend imports only api and providers}
        actuator:
          files: ["${base-path}/actuator/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator
            - github.com/furrow-dev/furrow/api
            - github.com/furrow-dev/furrow/internal/kube
            - github.com/furrow-dev/furrow/internal/mcmpods
            - github.com/furrow-dev/furrow/internal/paged
            - github.com/furrow-dev/furrow/internal/record
            - github.com/furrow-dev/furrow/internal/sequence
            - github.com/furrow-dev/furrow/internal/targetclient
            - github.com/furrow-dev/furrow/internal/size
            - github.com/furrow-dev/furrow/internal/world
            - github.com/furrow-dev/furrow/providers$
          deny:
            - {pkg: github.com/furrow-dev/furrow, desc: "the actuator imports only api and the backend interface, and names no cloud"}
        controllers:
          files: ["${base-path}/controllers/**", "!$test", "!${base-path}/controllers/autoscaler/internal/record/**"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator
            - github.com/furrow-dev/furrow/api
            - github.com/furrow-dev/furrow/config
            - github.com/furrow-dev/furrow/controllers
            - github.com/furrow-dev/furrow/internal/gardener
            - github.com/furrow-dev/furrow/internal/input
            - github.com/furrow-dev/furrow/internal/kube
            - github.com/furrow-dev/furrow/internal/mcmpods
            - github.com/furrow-dev/furrow/internal/paged
            - github.com/furrow-dev/furrow/internal/record
            - github.com/furrow-dev/furrow/internal/sequence
            - github.com/furrow-dev/furrow/internal/targetclient
            - github.com/furrow-dev/furrow/internal/size
            - github.com/furrow-dev/furrow/internal/world
            - github.com/furrow-dev/furrow/providers
          deny:
            - {pkg: github.com/furrow-dev/furrow, desc: "controllers import only api, providers and the actuator"}
        # Every layer may use these. They are under internal so as not to be a promise.
        plumbing:
          files: ["${base-path}/internal/{kube,paged,targetclient}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/furrow-dev/furrow, desc: the plumbing imports nothing of Furrow}
        # Within the planner, each package names the others that it may use. docs/planner.md has the same table.
        planner-base:
          files: ["${base-path}/actuator/internal/plan/{seq,text,mcmspec}/**"]
          list-mode: lax
          allow: [github.com/furrow-dev/furrow/actuator/internal/plan/seq, github.com/furrow-dev/furrow/actuator/internal/plan/text]
          deny: &planner
            - {pkg: github.com/furrow-dev/furrow/actuator/internal/plan, desc: "the planner's packages import one way; see docs/planner.md"}
        planner-draft:
          files: ["${base-path}/actuator/internal/plan/draft/**"]
          list-mode: lax
          allow: [github.com/furrow-dev/furrow/actuator/internal/plan/seq, github.com/furrow-dev/furrow/actuator/internal/plan/text, github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec]
          deny: *planner
        planner-leaves:
          files: ["${base-path}/actuator/internal/plan/{validate,budget,classes,nodes,outage}/**"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator/internal/plan/seq
            - github.com/furrow-dev/furrow/actuator/internal/plan/text
            - github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec
            - github.com/furrow-dev/furrow/actuator/internal/plan/draft
          deny: *planner
        planner-ways-out:
          files: ["${base-path}/actuator/internal/plan/{leave,keep}/**"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator/internal/plan/seq
            - github.com/furrow-dev/furrow/actuator/internal/plan/text
            - github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec
            - github.com/furrow-dev/furrow/actuator/internal/plan/draft
            - github.com/furrow-dev/furrow/actuator/internal/plan/budget
            - github.com/furrow-dev/furrow/actuator/internal/plan/nodes
          deny: *planner
        planner-judges:
          files: ["${base-path}/actuator/internal/plan/{adopt,drain,holds,trial}/**"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator/internal/plan/seq
            - github.com/furrow-dev/furrow/actuator/internal/plan/text
            - github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec
            - github.com/furrow-dev/furrow/actuator/internal/plan/draft
            - github.com/furrow-dev/furrow/actuator/internal/plan/validate
            - github.com/furrow-dev/furrow/actuator/internal/plan/classes
            - github.com/furrow-dev/furrow/actuator/internal/plan/nodes
            - github.com/furrow-dev/furrow/actuator/internal/plan/leave
          deny: *planner
        planner-moves:
          files: ["${base-path}/actuator/internal/plan/{moves,report}/**"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator/internal/plan/seq
            - github.com/furrow-dev/furrow/actuator/internal/plan/text
            - github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec
            - github.com/furrow-dev/furrow/actuator/internal/plan/draft
            - github.com/furrow-dev/furrow/actuator/internal/plan/budget
            - github.com/furrow-dev/furrow/actuator/internal/plan/classes
            - github.com/furrow-dev/furrow/actuator/internal/plan/leave
            - github.com/furrow-dev/furrow/actuator/internal/plan/holds
            - github.com/furrow-dev/furrow/actuator/internal/plan/trial
          deny: *planner
        planner-sizing:
          files: ["${base-path}/actuator/internal/plan/sizing/**"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator/internal/plan/seq
            - github.com/furrow-dev/furrow/actuator/internal/plan/text
            - github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec
            - github.com/furrow-dev/furrow/actuator/internal/plan/draft
            - github.com/furrow-dev/furrow/actuator/internal/plan/budget
            - github.com/furrow-dev/furrow/actuator/internal/plan/leave
            - github.com/furrow-dev/furrow/actuator/internal/plan/holds
            - github.com/furrow-dev/furrow/actuator/internal/plan/trial
            - github.com/furrow-dev/furrow/actuator/internal/plan/moves
          deny: *planner
        planner-rollout:
          files: ["${base-path}/actuator/internal/plan/rollout/**"]
          list-mode: lax
          allow:
            - github.com/furrow-dev/furrow/actuator/internal/plan/seq
            - github.com/furrow-dev/furrow/actuator/internal/plan/text
            - github.com/furrow-dev/furrow/actuator/internal/plan/mcmspec
            - github.com/furrow-dev/furrow/actuator/internal/plan/draft
            - github.com/furrow-dev/furrow/actuator/internal/plan/budget
            - github.com/furrow-dev/furrow/actuator/internal/plan/classes
            - github.com/furrow-dev/furrow/actuator/internal/plan/nodes
            - github.com/furrow-dev/furrow/actuator/internal/plan/leave
            - github.com/furrow-dev/furrow/actuator/internal/plan/holds
            - github.com/furrow-dev/furrow/actuator/internal/plan/trial
            - github.com/furrow-dev/furrow/actuator/internal/plan/moves
            - github.com/furrow-dev/furrow/actuator/internal/plan/sizing
            - github.com/furrow-dev/furrow/actuator/internal/plan/keep
          deny: *planner
        planner-words:
          files: ["${base-path}/actuator/internal/plan/{draft,validate,budget,nodes,outage,leave,keep,drain,holds,trial,moves,sizing,rollout,report}/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/gardener/machine-controller-manager, desc: "a decider speaks Furrow's words, and mcmspec says them to MCM"}
        shared:
          files: ["${base-path}/internal/{record,world,size,sequence}/**", "!$test"]
          list-mode: lax
          allow: [github.com/furrow-dev/furrow/api, github.com/furrow-dev/furrow/internal/record, github.com/furrow-dev/furrow/internal/world]
          deny:
            - {pkg: github.com/furrow-dev/furrow, desc: "every layer reads MCM's objects through world and record, so they import only api"}
        internal:
          files: ["${base-path}/internal/**"]
          list-mode: lax
          deny:
            - {pkg: github.com/furrow-dev/furrow/cmd, desc: cmd only assembles}
