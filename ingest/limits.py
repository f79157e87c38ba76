"""How much one input may hold. Past a limit that input is refused, and no other is affected."""

MIB = 2**20
GIB = 2**30

MAX_DOWNLOAD_BYTES = 1 * GIB
MAX_UPLOAD_BYTES = 256 * MIB
MAX_FILES_PER_UPLOAD = 500  # each is held open while the request lasts
MAX_UPLOADS_PER_MINUTE = 600  # for each repository
MAX_PENDING_UPLOAD_BYTES = 8 * GIB  # for each repository
MAX_UNPACKED_BYTES = 4 * GIB
# An archive may always unpack to this much; beyond it, only to MAX_PACKING_RATIO times its own size.
UNPACKED_ALLOWANCE_BYTES = 512 * MIB
MAX_PACKING_RATIO = 200
MAX_FILES_PER_ARCHIVE = 100_000
MAX_ARCHIVE_DEPTH = 4
MAX_XML_DEPTH = 200
MAX_XML_TAG_BYTES = 16 * MIB
MAX_DOCUMENT_BYTES = 64 * MIB  # JSON and HTML, which are read whole
MAX_LOADED_LINE_BYTES = 512 * MIB  # a whole job
MAX_SPANS_PER_TRACE = 1_000_000  # headers, and instantiations that are within no other
MAX_WORKFLOW_BYTES = 1 * MIB
MAX_LINE_BYTES = 4 * MIB
MAX_NAME_CHARS = 4_096
# Workflow, job and branch names sit in indexes, whose entries PostgreSQL caps at about 2,700 bytes.
MAX_TITLE_CHARS = 300
MAX_URL_CHARS = 1_000
MAX_ITEMS_PER_JOB = 2_000_000
MAX_CACHES_PER_JOB = 1_000
MAX_CACHES_PER_LOG = 400
MAX_JOBS_PER_LOG = 1_000
MAX_ENVIRONMENT_KEYS = 2_000
MAX_KEYS_PER_JOB = 500
MAX_WARNINGS_PER_JOB = 200
MAX_CHANGED_FILES = 3_000
MAX_SECONDS = 30 * 86_400
MAX_COUNT = 2**40
