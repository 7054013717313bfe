"""Words that say what colour, size or make a thing is, or whom it is for, but not what it is.

Like stop words, they are listed and not learned: in a small catalog "red" is as rare as "teapot".
The lists cover English, German, French, Spanish, Italian and Dutch, and Japanese colours.
"""

from intently.core.catalog.text.grams import words_in

_COLOURS = """
    black white red green blue yellow orange pink purple violet brown grey gray beige navy teal
    turquoise ivory khaki burgundy maroon charcoal lilac gold golden silver dark pale bright
    multicolour multicolor colour color
    schwarz weiss rot grün blau gelb rosa lila violett braun grau türkis silber bunt anthrazit
    dunkelblau hellblau dunkelgrün hellgrün dunkelgrau hellgrau dunkelrot
    noir noire blanc blanche rouge vert verte bleu bleue jaune marron gris grise argent doré
    negro negra blanco blanca rojo roja verde azul amarillo amarilla naranja morado
    nero nera bianco bianca rosso rossa blu giallo gialla grigio grigia marrone
    zwart wit rood groen blauw geel roze paars bruin grijs oranje
    黒 白 赤 青 緑 黄 ブラック ホワイト レッド ブルー グリーン イエロー ピンク グレー ネイビー
"""
_AUDIENCES = """
    men mens man women womens woman ladies male female unisex kid kids child children childrens
    boy boys girl girls youth toddler infant baby adult junior
    damen herren kinder mädchen jungen femme femmes homme hommes enfant enfants fille garçon
    mujer hombre niño niña niños donna uomo bambino bambina dames heren kinderen
    メンズ レディース キッズ
"""
_SIZES = """
    small medium large big mini xs xl xxl xxxl size set pack pair pcs cm mm ml kg oz inch
    klein gross größe stück petit petite grand grande taille lot pequeño talla piccolo groot
"""
_MATERIALS = """
    cotton wool leather wood wooden metal steel stainless plastic ceramic organic recycled
    baumwolle wolle leder holz edelstahl keramik bio coton laine cuir bois algodón cuero madera
"""
_SELLING = """
    new sale outlet clearance classic vintage retro premium deluxe basic pro plus original
    assorted design style edition collection all other misc items products uncategorized
    uncategorised neu angebote sonstiges nouveau soldes nuevo ofertas nuovo nieuw
"""
# What follows these in a title is not the thing itself: "Case for Phones".
PREPOSITIONS = frozenset(words_in("for with in on by für mit aus von voor met pour avec para con"))
# In the languages that have these, a title begins with the thing: "Tasse à café".
ROMANCE_LINKS = frozenset(words_in("de du en di da del pour avec para con"))
_JOINING = "the and of an to or und der die das et le la les el los il het van"

_BASIC_GERMAN = "schwarz weiss rot grün blau gelb braun grau klein gross neu"
_INFLECTED = (word + end for word in _BASIC_GERMAN.split() for end in ("e", "er", "es", "en"))
_LISTED = " ".join((_COLOURS, _AUDIENCES, _SIZES, _MATERIALS, _SELLING, _JOINING, *_INFLECTED))
QUALIFIERS = PREPOSITIONS.union(ROMANCE_LINKS, *map(words_in, _LISTED.split()))


def is_qualifier(word: str) -> bool:
    """For a word as `words_in` spells it. A lone letter is a size, or the end of "men's"."""
    return word in QUALIFIERS or (len(word) == 1 and word.isascii())


def only_qualifies(text: str) -> bool:
    """Whether a value, such as the category "Sale" or the colour "Dark Blue", names no thing."""
    return all(map(is_qualifier, words_in(text)))
