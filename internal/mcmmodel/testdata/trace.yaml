# Recorded from the real MCM by `make record-trace`.
all-at-once:
- a=1
- leaving=1
- b=1 leaving=1
- b=1
canary:
- a=3
- a=3 b=1
- a=2 b=1 leaving=1
- a=2 b=1
- a=3 b=1
- a=2 b=1 leaving=1
- a=2 b=1
delete-first:
- a=2
- a=1 leaving=1
- a=1
- a=1 b=1
- a=1 b=2
- b=2 leaving=1
- b=2
go-back:
- a=2
- a=2 bad=1
- a=2 leaving=1
- a=2
saturate:
- a=1
- a=1 b=1
- b=1 leaving=1
- b=1
surge:
- a=2
- a=2 b=1
- a=1 b=1 leaving=1
- a=1 b=1
- a=1 b=2
- b=2 leaving=1
- b=2
