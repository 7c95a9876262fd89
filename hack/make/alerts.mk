test: test-alerts
test-stories: test-dashboards

.PHONY: test-alerts
test-alerts: ## Run the alerts in Prometheus' rule engine.
	$(GO) test -C test/alerts -count=1 .

# In two steps, because Prometheus is in a module of its own.
.PHONY: test-dashboards
test-dashboards: build ## Scrape real managers through a roll, and run the dashboards' queries on that in Prometheus' engine.
	@export FURROW_SCRAPES=$$(mktemp -d); trap 'rm -rf "$$FURROW_SCRAPES"' EXIT; \
	$(GO) test -count=1 -timeout 30m ./test/e2e/scrapes; \
	$(GO) test -C test/alerts -count=1 ./dashboards
