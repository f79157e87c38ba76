import os

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "compilewatch.settings"
application = get_wsgi_application()

import compilewatch.celery  # noqa: E402, F401 - these need Django set up
from ingest.tasks import wake_worker  # noqa: E402
from ingest.work.queue import wakers  # noqa: E402

wakers.append(wake_worker)
