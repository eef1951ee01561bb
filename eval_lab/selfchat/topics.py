"""What the probes are about. Model-written; a reply rarely holds one of these values by luck."""

from typing import NamedTuple


class Topic(NamedTuple):
    """Something that a speaker has one of. A change never names the value that it replaces."""

    statement: str
    change: str
    ask_user: str
    ask_bot: str
    values: str  # separated by spaces


TOPICS = {
    "home": Topic(
        "I live in {}.",
        "I have just moved to {}.",
        "Which city do I live in?",
        "Which city do you live in?",
        "Porto Leeds Denver Oslo Dublin Madrid Toronto Prague Lisbon Houston",
    ),
    "job": Topic(
        "I work as a {}.",
        "I changed jobs, and I now work as a {}.",
        "What do I do for a living?",
        "What do you do for a living?",
        "plumber pilot dentist florist librarian baker carpenter pharmacist welder tailor",
    ),
    "car": Topic(
        "I drive a {}.",
        "I sold my old car, and I now drive a {}.",
        "What car do I drive?",
        "What car do you drive?",
        "Volvo Subaru Mazda Fiat Nissan Kia Hyundai Volkswagen Lexus Renault",
    ),
    "food": Topic(
        "My favorite food is {}.",
        "My favorite food these days is {}.",
        "What is my favorite food?",
        "What is your favorite food?",
        "lasagna curry ramen paella risotto falafel goulash gumbo chili meatloaf",
    ),
    "pet": Topic(
        "My only pet is a {}.",
        "I gave my old pet away, and I now have a {}.",
        "What pet do I have?",
        "What pet do you have?",
        "rabbit parrot hamster turtle ferret gecko canary chinchilla hedgehog python",
    ),
    "instrument": Topic(
        "I play the {}.",
        "I gave up my old instrument, and I now play the {}.",
        "Which instrument do I play?",
        "Which instrument do you play?",
        "cello flute trumpet banjo clarinet harp saxophone ukulele trombone accordion",
    ),
}
