"""Names of people and companies, and the same again as someone might type them."""

import importlib
import random
from collections.abc import Iterator

LOCALES = ["en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "it_IT", "nl_NL", "pl_PL", "sv_SE", "pt_BR"]
TRADES = "Timber Freight Metals Foods Textiles Software Motors Logistics Dental Print Energy Farms Travel Optics Steel"
FORMS = "Ltd Inc GmbH LLC Group Partners Holdings Services International Supplies"


def from_faker(attribute: str) -> list[str]:
    providers = [importlib.import_module(f"faker.providers.person.{locale}").Provider for locale in LOCALES]
    names = sorted({name for provider in providers for name in getattr(provider, attribute, [])})
    random.Random(0).shuffle(names)
    return names


def different_names(chance: random.Random) -> Iterator[str]:
    """Six in ten are people. As in life, a few words are far more common than the others."""
    given, family = from_faker("first_names"), from_faker("last_names")
    seen: set[str] = set()

    def word(words: list[str]) -> str:
        return words[int(len(words) * chance.random() ** 3)]

    while True:
        if chance.random() < 0.6:
            words = [word(given), *([word(given)] if chance.random() < 0.3 else []), word(family)]
        else:
            owners = [word(family), *(["&", word(family)] if chance.random() < 0.4 else [])]
            words = [*owners, chance.choice(TRADES.split()), chance.choice(FORMS.split())]
        if (name := " ".join(words)) not in seen:
            seen.add(name)
            yield name


def spoilt(name: str, chance: random.Random) -> str:
    """With one or two of: a letter added, dropped, changed or swapped, the last word put first, a word cut short."""
    for _ in range(chance.choice([1, 1, 2])):
        at, letter, words = chance.randrange(len(name) - 1), chance.choice("abcdefghijklmnopqrstuvwxyz"), name.split()
        cut = chance.randrange(len(words))
        name = chance.choice(
            [
                name[:at] + letter + name[at:],
                name[:at] + name[at + 1 :],
                name[:at] + letter + name[at + 1 :],
                name[:at] + name[at + 1] + name[at] + name[at + 2 :],
                " ".join([words[-1], *words[:-1]]),
                " ".join([*words[:cut], words[cut][:4], *words[cut + 1 :]]),
            ]
        )
    return name


def both_sides(rows: int) -> tuple[list[str], list[str]]:
    """The reference, and the names to look up. One in ten of those is not in it."""
    chance = random.Random(1)
    names = different_names(chance)
    reference = [next(names) for _ in range(rows)]
    typed = [next(names) if chance.random() < 0.1 else spoilt(chance.choice(reference), chance) for _ in range(rows)]
    return reference, typed
