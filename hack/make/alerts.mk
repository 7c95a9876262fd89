test: test-alerts

.PHONY: test-alerts
test-alerts: ## Run the alerts in Prometheus' rule engine.
	$(GO) test -C test/alerts -count=1 ./...
