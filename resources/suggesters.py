"""Each tenant's model for `rowledger suggest`, kept as JSON under suggest/ in the store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from resources.database import Database, key_vendors
from resources.lending import Loan
from resources.loading import Fetch, for_tasks
from resources.packing import INVOICE, PackedDocument
from resources.paging import paged
from resources.store import Store
from rowledger.core.cache import fingerprint
from rowledger.core.errors import RowledgerError
from rowledger.core.files import remove, write_file
from rowledger.core.records import CompanyList, Record
from rowledger.documents import Document
from rowledger.results import Labelled

if TYPE_CHECKING:
    from rowledger.suggesting import Model

MOST_INVOICES = 3_000
"""A larger tenant's model learns from the newest invoices of each vendor."""
LISTS = TypeAdapter(list[CompanyList])


class TrainedModel(Record):
    """What a run made a model from, and how it did."""

    key: str
    """Of the code, the labelling settings and the lists."""
    trial: dict[str, Any]
    sha256: str = ""
    """Of its file."""
    learned: str = ""
    """A digest of the tenant's results as they were then."""
    published: str = ""
    """The same, as the last run published them."""
    lists_sha256: str = ""
    """Of the file with the tenant's lists, which only a model that is behind has."""

    @property
    def is_behind(self) -> bool:
        return self.learned != self.published


_INDEX = TypeAdapter(dict[str, TrainedModel])


class PackedBooks(Sequence[tuple[Document, Labelled]]):
    """Documents in the order that training takes them. Unpacked all at once, they would outgrow a batch."""

    def __init__(self, documents: Iterable[PackedDocument]) -> None:
        from rowledger.suggesting.lessons import age

        self._documents = sorted(documents, key=lambda each: age(INVOICE.unpack(each.invoice)))

    def __len__(self) -> int:
        return len(self._documents)

    def __getitem__(self, index: Any) -> Any:
        return self._documents[index].with_result()


class Suggesters:
    """Files for each tenant, named by a hash since a tenant's id may be any text, and an index."""

    def __init__(self, store: Store) -> None:
        self._store, self.folder = store, store.path / "suggest"

    def index(self) -> dict[str, TrainedModel]:
        try:
            return _INDEX.validate_json((self.folder / "index.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return {}

    def file(self, tenant_id: str) -> Path:
        return self.folder / f"{fingerprint(tenant_id)}.json"

    def lists_file(self, tenant_id: str) -> Path:
        """No release holds the lists, and a run locks the working database."""
        return self.file(tenant_id).with_suffix(".lists")

    def load(self, tenant_id: str) -> "Model":
        """The model of all that is published. If the run's is behind, the first caller trains it and leaves a copy."""
        from rowledger.suggesting import Model

        try:
            if (entry := self.index().get(tenant_id)) and entry.is_behind:
                with suppress(FileNotFoundError, ValidationError):
                    return Model.model_validate_json(self._latest_file(tenant_id, entry).read_bytes())
                if model := self._caught_up(tenant_id, entry):
                    return model
            return Model.model_validate_json(self.file(tenant_id).read_bytes())
        except (FileNotFoundError, ValidationError):
            message = f"the model of {tenant_id!r} cannot be read; `rowledger run` trains it again"
            raise RowledgerError(message) from None

    def keep_only(self, index: dict[str, TrainedModel]) -> None:
        write_file(self.folder / "index.json", _INDEX.dump_json(index))
        kept = {self.folder / "index.json", *map(self.file, index)}
        for tenant_id, entry in index.items():
            if entry.is_behind:
                kept |= {self.lists_file(tenant_id), self._latest_file(tenant_id, entry)}
        for file in set(self.folder.iterdir()) - kept:
            remove(file)

    def _latest_file(self, tenant_id: str, entry: TrainedModel) -> Path:
        return self.file(tenant_id).with_suffix(f".{fingerprint(entry.key, entry.published)}.latest")

    def _caught_up(self, tenant_id: str, entry: TrainedModel) -> "Model | None":
        """None after a rollback to a release that lacks the tenant."""
        from rowledger.suggesting import Model
        from rowledger.suggesting.training import Training

        lists = LISTS.validate_json(self.lists_file(tenant_id).read_bytes())
        with self._store.open_release() as release:
            documents = [each for _, fetch in documents_to_learn(release, [tenant_id]) for each in fetch().values()]
            digests = dict(release.rows("training/digests", tenant_id=tenant_id))
        if not documents:
            return None
        text = Training(PackedBooks(documents), lists).finish().model_dump_json().encode()
        if digests[tenant_id] == entry.published:
            with suppress(OSError):  # The store may be read-only to whoever asks.
                write_file(file := self._latest_file(tenant_id, entry), text, is_shared=True)
                # No lock is held, so the tenant may have been erased meanwhile.
                if self.index().get(tenant_id) != entry:
                    remove(file)
        return Model.model_validate_json(text)


def documents_to_learn(
    release: Database, tenant_ids: list[str], loan: Loan | None = None
) -> Iterator[tuple[str, Fetch]]:
    key_vendors(release)
    release.execute("training/newest_of_each_vendor", tenant_ids=tenant_ids, count=MOST_INVOICES)
    chosen = paged(release, "documents_to_learn", has_batches=True)
    return ((tenant_id, fetch) for (tenant_id, _), fetch in for_tasks(release, loan, chosen, itemgetter(0, 1)))
