"""Read by gunicorn, which ignores a name that its version does not know."""

from compilewatch import config

wsgi_app = "compilewatch.wsgi:application"
workers = config.WORKERS.number()
threads = 4
timeout = 120
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True
