import random
from contextlib import suppress

import sqlalchemy as sa

from pedcc.errors import Conflict, Invalid
from pedcc.registry.catalogue import Catalogue
from pedcc.registry.editor import Editor
from pedcc.registry.tables import classes
from pedcc.schemas.catalogue import ClassChange
from tests.support.registry import finish, leases, queue


def teach(database, *labels, **options):
    queue(database, **options)
    finish(database, leases(database).claim("worker"), *labels)


def test_no_later_change_alters_a_version_and_each_can_be_restored(database):
    catalogue, changes, dice, seen = Catalogue(database), Editor(database), random.Random(0), {}

    def now():
        return catalogue.describe(catalogue.latest("default"))

    def a_class():
        return dice.choice(sorted(now().classes.items()))[1].id

    def learn():
        teach(database, *dice.sample("abcdefgh", 3), replace=dice.random() < 0.3)

    steps = [
        learn,
        lambda: changes.change_class("default", a_class(), ClassChange(label=dice.choice("abcxyz"), metadata={"n": 1})),
        lambda: changes.merge_class("default", a_class(), a_class()),
        lambda: changes.delete_class("default", a_class()),
        lambda: changes.remove_expert("default", dice.choice(list(now().experts))),
        lambda: changes.restore("default", dice.choice(list(seen)).number),
    ]
    for _ in range(60):
        with suppress(Conflict, Invalid):
            (dice.choice(steps) if seen and now().experts else learn)()
        seen[catalogue.latest("default")] = described = now()
        assert {label for expert in described.experts.values() for label in expert.labels.values()} == set(
            described.classes
        )
    for version, described in seen.items():
        assert catalogue.describe(version) == described
        changes.restore("default", version.number)
        assert now() == described


def test_the_history_grows_only_with_what_changes(database):
    teach(database, *map(str, range(200)))
    class_id = Catalogue(database).describe(Catalogue(database).latest("default")).classes["7"].id
    for price in range(10):
        Editor(database).change_class("default", class_id, ClassChange(metadata={"price": price}))
    with database.read() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(classes)) == 210
