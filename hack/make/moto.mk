# moto stands in for SQS in the tests of notices.

MOTO_VERSION := 5.1.22
FURROW_MOTO ?= $(TOOLS)/moto-$(MOTO_VERSION)/bin/moto_server
export FURROW_MOTO

$(TOOLS)/moto-%/bin/moto_server:
	@echo "Installing moto $*"
	@rm -rf $(TOOLS)/moto-$*
	@$(call conda,$(TOOLS)/moto-$*,moto=$*) || { \
		rm -rf $(TOOLS)/moto-$*; \
		python3 -m venv $(TOOLS)/moto-$* && $(TOOLS)/moto-$*/bin/pip install --quiet 'moto[server]==$*'; } || { \
		echo "moto needs micromamba, or Python 3 with venv and pip. Or set FURROW_MOTO to a moto_server."; exit 1; }

.PHONY: moto
moto: $(FURROW_MOTO) ## Install moto, which the tests of notices start.

test-quick: moto
