"""Small timm models with random weights, and a stand-in for the Hugging Face Hub on loopback that serves them."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import safetensors.torch
import timm
import torch

COMMIT = "c0ffee" + "0" * 34


def write_config(folder, architecture, size, **more):
    preprocessing = {"input_size": [3, size, size], "mean": [0.5] * 3, "std": [0.25] * 3} | more
    (folder / "config.json").write_text(json.dumps({"architecture": architecture, "pretrained_cfg": preprocessing}))


def write_model(folder, architecture, size):
    fixed = timm.get_pretrained_cfg(architecture).fixed_input_size
    torch.manual_seed(0)
    model = timm.create_model(architecture, **({"img_size": size} if fixed else {})).eval().requires_grad_(False)
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file(model.state_dict(), folder / "model.safetensors")
    write_config(folder, architecture, size, fixed_input_size=fixed)
    return model


class Hub(ThreadingHTTPServer):
    """Serves `folder`/OWNER/NAME/FILE. With `failure` set, it answers everything with that status."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.failure, self.asked = folder, None, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub = self.server
        hub.asked.append(self.path)
        path = hub.folder / self.path.partition("/resolve/")[0].lstrip("/") / self.path.rpartition("/")[2]
        status = hub.failure or (200 if path.is_file() else 401)
        body = path.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass
