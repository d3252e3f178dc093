BIN := .venv/bin
DEVICE ?= cuda
VERSION := $(shell cat .python-version)
# The MONAI Deploy App SDK requires an earlier Python than 3.14.
DEPLOY_VERSION := 3.13

# The path of Python $(1), from the PATH, pyenv or uv. $(2) names the variable that overrides the search.
find_python = $(or $($(2)),$(shell { \
	script='import sys; assert sys.version.startswith("$(1)."); print(sys.executable)'; \
	python$(1) -c "$$script" || python3 -c "$$script" || PYENV_VERSION=$(1) python$(1) -c "$$script" || \
	uv python find $(1); } 2>/dev/null),$(error Python $(1) was not found. Install it from python.org or with \
	`uv python install $(1)`, or give its path as $(2)=PATH))
PYTHON_PATH = $(call find_python,$(VERSION),PYTHON)
DEPLOY_PYTHON_PATH = $(call find_python,$(DEPLOY_VERSION),DEPLOY_PYTHON)

# Create the environment $(1) with the interpreter $(2). One of another Python version is replaced.
create_venv = [ "$$($(1)/bin/python -m pip -V >/dev/null 2>&1 && $(1)/bin/python -V)" = "$$("$(2)" -V)" ] || \
	"$(2)" -m venv --clear $(1)

.PHONY: demo pore-weights test test-gpu test-hosts test-install

demo: .venv/ready
	rm -rf demo
	$(BIN)/onh simulate --out demo/eyes --visits 2
	$(BIN)/onh analyze demo/eyes --out demo/results
	$(BIN)/onh compare demo/results --out demo/changes

test: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

# In the active environment, whose PyTorch is built for the machine's GPU. DEVICE=cpu rehearses it.
test-gpu:
	ONH_TEST_DEVICE=$(DEVICE) $(or $(PYTHON),python3) -m pytest --durations 0 tests/gpu/test_*.py
	$(or $(PYTHON),python3) -m benchmarks.speed.device $(DEVICE)

# Train both networks of the shipped pore model from scratch. DATA holds the real B-scans that its card names.
PORE_TRAINING := $(BIN)/python -m monai.bundle run training --config_file
PORE_CONFIGS := lc_pore_bundle/configs
PORE_RUNS := runs/pore_weights_$(shell date +%Y%m%d_%H%M%S)

pore-weights: .venv/ready
	@test -d "$(DATA)/disc/train" -a -d "$(DATA)/topcon/train" || \
		{ echo "Give DATA=PATH, a directory with disc/train and topcon/train."; exit 1; }
	$(PORE_TRAINING) "['$(PORE_CONFIGS)/train.yaml','configs/pore_shipped.yaml']" --output_dir $(PORE_RUNS)/unet
	$(PORE_TRAINING) "['$(PORE_CONFIGS)/train.yaml','$(PORE_CONFIGS)/train_locator.yaml','configs/locator_shipped.yaml']" \
		--bundle_root $(PORE_RUNS)/unet/* --output_dir $(PORE_RUNS)/both \
		--dataset_dir "['$(DATA)/disc/train','$(DATA)/topcon/train']"

# The hosts' requirements conflict, so each has an environment. The tests run on a wheel installed there.
HOST_TESTS := -o pythonpath=tests -p no:cacheprovider

test-hosts: .venv-label/ready .venv-deploy/ready
	.venv-label/bin/pip install --quiet --no-deps --force-reinstall .
	.venv-label/bin/pytest $(HOST_TESTS) tests/hosts/test_label_*.py
	.venv-deploy/bin/pip install --quiet --no-deps --force-reinstall .
	LD_LIBRARY_PATH="$$(echo $$PWD/.venv-deploy/lib/*/site-packages/nvidia/cu13/lib)" \
		.venv-deploy/bin/pytest $(HOST_TESTS) tests/hosts/test_deploy.py tests/hosts/test_onnx.py

# From a wheel, and from the last commit by its git URL, each into an empty environment with no constraints.
test-install:
	for source in . "git+file://$$PWD"; do \
		"$(PYTHON_PATH)" -m venv --clear .venv-install && \
		.venv-install/bin/pip install --quiet "$$source" pytest && \
		.venv-install/bin/pytest $(HOST_TESTS) tests/hosts/test_installed.py || exit 1; \
	done
	rm -rf .venv-install

.venv-label/ready: pyproject.toml .python-version tests/hosts/label.txt
	@$(call create_venv,.venv-label,$(PYTHON_PATH))
	.venv-label/bin/pip install --quiet --prefer-binary --requirement tests/hosts/label.txt ".[label]"
	.venv-label/bin/pip install --quiet --no-deps monailabel==0.8.5 pydicom-seg==0.4.1
	touch $@

.venv-deploy/ready: pyproject.toml tests/hosts/deploy.txt
	@$(call create_venv,.venv-deploy,$(DEPLOY_PYTHON_PATH))
	.venv-deploy/bin/pip install --quiet --prefer-binary --requirement tests/hosts/deploy.txt ".[deploy]"
	touch $@

.venv/ready: pyproject.toml .python-version constraints.txt
	@$(call create_venv,.venv,$(PYTHON_PATH))
	$(BIN)/pip install --quiet --constraint constraints.txt --prefer-binary --editable ".[dev]"
	touch $@
