"""Setting up the app's folder beside a study's labels, and starting the server on it."""

import os
import socket
from importlib.util import find_spec
from pathlib import Path

from onh_core.errors import InputError
from onh_core.output import whole_file
from onh_core.study import describe_study

HOST = "127.0.0.1"


def serve(studies: Path, port: int) -> None:
    """Runs until it is interrupted."""
    if find_spec("monailabel") is None:
        raise InputError("MONAI Label is not installed here. It needs an environment of its own: docs/monai-label.md.")
    if studies.is_file():
        raise InputError(f"{studies}: is a file; expected a folder of scans. Give the folder that holds it.")
    print(describe_study(studies))
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(f"Port {port} cannot be used ({error.strerror}). Give another --port.") from error
    app = _set_up(studies / "labels" / "app")
    # Label reads these when it is imported. It would start a scoring process after every request for a scan.
    os.environ["MONAI_LABEL_AUTO_UPDATE_SCORING"] = "false"
    os.environ["MONAI_LABEL_SESSION_PATH"] = str(app.resolve() / "sessions")

    from monailabel.main import Main

    print(f"The models are in {app / 'model'}. Connect 3D Slicer to http://{HOST}:{port}", flush=True)
    options = {"app": app, "studies": studies, "host": HOST, "port": port, "uvicorn_app": "onh.hosts.label.server:app"}
    main = Main(loglevel="WARNING")
    main.action_start_server(
        main.args_parser().parse_args(["start_server", *(f"--{k}={v}" for k, v in options.items())])
    )


def _set_up(app: Path) -> Path:
    """Bundles that are there already keep their weights."""
    from onh.hosts.export import BUNDLES, export_bundle, upgrade_bundle
    from onh_core.inference.model_folder import BundleFolder

    for name in BUNDLES:
        if not (app / "model" / name).exists():
            export_bundle(BundleFolder.open(name), app / "model")
        upgrade_bundle(BundleFolder.open(name, app / "model" / name))
    with whole_file(app / "main.py") as draft:
        draft.write_text("from onh.hosts.label.app import OnhApp  # noqa: F401\n", "utf-8")
    return app
