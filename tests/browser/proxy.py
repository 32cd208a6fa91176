"""nginx as a TLS proxy, set up as the manual says."""

from tests.support import Process, free_port, is_open, program, until
from tests.support.certificates import certificates

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .;
    proxy_temp_path .;
    fastcgi_temp_path .;
    scgi_temp_path .;
    uwsgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {own.cert};
        ssl_certificate_key {own.key};
        location /birds/ {{
            proxy_pass http://127.0.0.1:{behind}/;
            proxy_set_header Host $http_host;
        }}
    }}
}}
"""


class TlsProxy(Process):
    """Serves the dashboard of a port at `url`, which has a path."""

    def __init__(self, folder, behind):
        self._port = free_port()
        self._config = folder / "nginx.conf"
        self._certificates = certificates(folder / "tls")
        self._configure(behind)
        self.url = f"https://localhost:{self._port}/birds/"
        command = [program("nginx"), "-p", folder, "-c", self._config, "-e", "stderr"]
        super().__init__(command, folder / "nginx.log")

    def _configure(self, behind):
        text = CONFIG.format(port=self._port, behind=behind, own=self._certificates)
        self._config.write_text(text)

    def start(self):
        super().start()
        until(lambda: is_open(self._port))

    def turn_to(self, behind):
        """Another dashboard takes the place of the first."""
        self.kill()
        self._configure(behind)
        self.start()
