from typing import Any

Evidence = Any
