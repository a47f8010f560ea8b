"""Files to invoices and journal lines. `read_folder` does it all; the rest are its steps, for use at scale."""

from rowledger.reading.files import read_file
from rowledger.reading.folder import read_folder
from rowledger.reading.journals.codes import Codes, read_codes
from rowledger.reading.options import ReadOptions
from rowledger.reading.pairing import Pairing, pair
from rowledger.reading.tenants import CODES_FILE, Tenants, is_input

__all__ = [
    "CODES_FILE",
    "Codes",
    "Pairing",
    "ReadOptions",
    "Tenants",
    "is_input",
    "pair",
    "read_codes",
    "read_file",
    "read_folder",
]
