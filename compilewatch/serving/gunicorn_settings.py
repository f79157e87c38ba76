"""Read by gunicorn, which ignores a name that its version does not know."""

from compilewatch.config import WORKERS  # gunicorn would take a module named `config` for its setting

wsgi_app = "compilewatch.wsgi:application"
workers = WORKERS.number()
threads = 4
timeout = 120
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True
