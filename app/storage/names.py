"""Three ways to compare names. The database stores their results, so a change needs a migration."""

import hashlib
import unicodedata

import regex

# Unicode's default ignorables, except where they change what is drawn (UAX 31, 2.3, and UTS 51).
_INVISIBLE = regex.compile(
    r"""
    (?P<drawn>
        (?<= [\p{Joining_Type=D}\p{Joining_Type=L}] \p{Joining_Type=T}* )
            \u200C (?= \p{Joining_Type=T}* [\p{Joining_Type=D}\p{Joining_Type=R}] )
      | (?<= \p{Canonical_Combining_Class=Virama} ) \p{Join_Control}
      | (?<= \p{Extended_Pictographic} [\uFE0F\p{Emoji_Modifier}]? )
            \u200D (?= \p{Extended_Pictographic} )
      | (?<= \U0001F3F4 ) [\U000E0020-\U000E007E]+ \U000E007F  # the flag of a region
      | (?<= [\p{Mongolian}&&\p{Letter}] ) [\p{Mongolian}&&\p{Variation_Selector}]
    )
    | \p{Default_Ignorable_Code_Point}
    """,
    regex.VERBOSE | regex.VERSION1,
)
# The blank braille cell and the null notehead are spaces in all but name; U+2010 is a hyphen.
_SAME_GLYPHS = str.maketrans("\u2800\U0001d159\u2010", "  -")
_APOSTROPHES = str.maketrans(dict.fromkeys("‘’‛ʻʼʹ′`´＇", "'"))
_PLAIN_LETTERS = str.maketrans({"ı": "i", "ð": "d", "æ": "ae", "œ": "oe"})
_UNSEARCHED = regex.compile(r"(?V1)[[\p{Diacritic}&&\p{Mark}]\p{Default_Ignorable_Code_Point}]")
_OTHER_LATIN = regex.compile(r"(?V1)[\p{Latin}--\p{ASCII}]")


def digest(text: str) -> str:
    """The same for every way of encoding the same letters and accents."""
    return hashlib.blake2b(unicodedata.normalize("NFC", text).encode(), digest_size=16).hexdigest()


def appearance(name: str) -> str:
    """The same for names that look the same, and empty for one that shows nothing."""
    drawn = unicodedata.normalize("NFKC", _INVISIBLE.sub(r"\g<drawn>", name))
    return " ".join(drawn.translate(_SAME_GLYPHS).split())


def appearance_digest(name: str) -> str:
    return digest(appearance(name))


def fold(name: str) -> str:
    """For searching and sorting: without case, accents or the kind of apostrophe."""
    decomposed = unicodedata.normalize("NFD", appearance(name.translate(_APOSTROPHES)).casefold())
    plain = _OTHER_LATIN.sub(_base_letter, _UNSEARCHED.sub("", decomposed))
    return unicodedata.normalize("NFC", plain.translate(_PLAIN_LETTERS))


def _base_letter(letter: regex.Match[str]) -> str:
    """Letters such as ł and ø do not decompose, but their Unicode names say what they are."""
    base = regex.match(r"LATIN SMALL LETTER (\w) WITH", unicodedata.name(letter[0], ""))
    return base[1].lower() if base else letter[0]
