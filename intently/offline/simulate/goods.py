"""What the simulated shop sells, and the words that its titles are made of."""

from typing import NamedTuple


class Goods(NamedTuple):
    """One kind of thing. `goes_with` is the noun of the kind that is bought together with it."""

    department: str
    category: str
    noun: str
    price: float
    styles: str
    goes_with: str
    consumable: bool = False


CLOTHING, HOME, OUTDOOR = DEPARTMENTS = ("Clothing", "Home", "Outdoor")
STYLES = 4

# A small shop stocks only the first of these, so kinds that go together stand together.
# The very first is a consumable, so that every shop has one.
GOODS = (
    Goods(HOME, "Coffee", "Coffee", 12, "Espresso Filter Decaf Dark-Roast", "Mug", True),
    Goods(HOME, "Mugs", "Mug", 14, "Stoneware Enamel Porcelain Travel", "Coffee"),
    Goods(OUTDOOR, "Tents", "Tent", 240, "Dome Tunnel Ultralight Family", "Sleeping Bag"),
    Goods(OUTDOOR, "Sleeping Bags", "Sleeping Bag", 110, "Down Summer Winter Double", "Tent"),
    Goods(CLOTHING, "Jackets", "Jacket", 120, "Rain Quilted Fleece Softshell", "Hat"),
    Goods(CLOTHING, "Hats", "Hat", 24, "Knitted Bucket Sun Merino", "Jacket"),
    Goods(CLOTHING, "Boots", "Boots", 130, "Hiking Leather Winter Ankle", "Socks"),
    Goods(CLOTHING, "Socks", "Socks", 11, "Wool Cotton Hiking Thermal", "Boots", True),
    Goods(OUTDOOR, "Backpacks", "Backpack", 80, "Trekking Roll-Top Commuter Day", "Bottle"),
    Goods(OUTDOOR, "Bottles", "Bottle", 22, "Insulated Steel Folding Sports", "Backpack"),
    Goods(HOME, "Blankets", "Blanket", 60, "Wool Waffle Fleece Quilted", "Cushion"),
    Goods(HOME, "Cushions", "Cushion", 28, "Linen Velvet Knitted Floor", "Blanket"),
    Goods(OUTDOOR, "Stoves", "Stove", 65, "Compact Two-Burner Windproof Folding", "Gas Canister"),
    Goods(OUTDOOR, "Gas", "Gas Canister", 7, "Butane Propane Winter Small", "Stove", True),
    Goods(CLOTHING, "Shirts", "Shirt", 45, "Flannel Linen Oxford Denim", "Trousers"),
    Goods(CLOTHING, "Trousers", "Trousers", 65, "Chino Cargo Corduroy Walking", "Shirt"),
    Goods(HOME, "Candles", "Candle", 15, "Cedar Vanilla Beeswax Citrus", "Candle Holder", True),
    Goods(HOME, "Candle Holders", "Candle Holder", 20, "Glass Ceramic Iron Stone", "Candle"),
    Goods(CLOTHING, "Scarves", "Scarf", 32, "Lambswool Cashmere Checked Ribbed", "Gloves"),
    Goods(CLOTHING, "Gloves", "Gloves", 28, "Leather Knitted Ski Fleece", "Scarf"),
    Goods(OUTDOOR, "Chairs", "Camp Chair", 55, "Folding Reclining Low Padded", "Camp Table"),
    Goods(OUTDOOR, "Tables", "Camp Table", 70, "Folding Roll-Up Bamboo Low", "Camp Chair"),
    Goods(HOME, "Teapots", "Teapot", 35, "Cast-Iron Porcelain Stoneware Enamel", "Tea"),
    Goods(HOME, "Tea", "Tea", 8, "Breakfast Jasmine Peppermint Chai", "Teapot", True),
    Goods(CLOTHING, "Sweaters", "Sweater", 75, "Merino Cable-Knit Roll-Neck Cotton", "Shirt"),
    Goods(HOME, "Towels", "Towel", 22, "Bath Hand Beach Waffle", "Soap"),
    Goods(HOME, "Soap", "Soap", 6, "Lavender Oatmeal Liquid Unscented", "Towel", True),
    Goods(OUTDOOR, "Torches", "Torch", 35, "Head Pocket Waterproof Long-Range", "Batteries"),
    Goods(OUTDOOR, "Batteries", "Batteries", 8, "AA AAA Lithium Long-Life", "Torch", True),
    Goods(CLOTHING, "T-Shirts", "T-Shirt", 22, "Striped Pocket V-Neck Running", "Shorts"),
    Goods(CLOTHING, "Shorts", "Shorts", 35, "Cargo Running Swim Linen", "T-Shirt"),
    Goods(HOME, "Plates", "Plate", 13, "Dinner Side Serving Pasta", "Bowl"),
    Goods(HOME, "Bowls", "Bowl", 12, "Cereal Salad Soup Mixing", "Plate"),
    Goods(OUTDOOR, "Mats", "Sleeping Mat", 60, "Foam Inflatable Insulated Double", "Sleeping Bag"),
    Goods(OUTDOOR, "Hammocks", "Hammock", 55, "Travel Double Canvas Netted", "Tarp"),
    Goods(OUTDOOR, "Tarps", "Tarp", 45, "Square Ultralight Canvas Hexagonal", "Hammock"),
)

# A large shop divides each kind by style, and a very large one by line as well.
LINES = ("Classic", "Everyday", "Premium", "Essential", "Heritage", "Modern", "Select", "Budget")

COLOURS = ("black", "navy", "grey", "olive", "teal", "maroon", "beige", "white", "coral", "gold")

MODELS = (
    *("Alder", "Aspen", "Bay", "Birch", "Brook", "Canyon", "Cove", "Dale", "Dawn", "Delta"),
    *("Dune", "Ember", "Fern", "Fjord", "Glen", "Grove", "Harbour", "Heath", "Isle", "Juniper"),
    *("Lark", "Meadow", "Mesa", "Moor", "Orchard", "Pebble", "Ridge", "River", "Summit", "Willow"),
)

_HEADS = (
    *("Brum", "Cald", "Dorv", "Elsk", "Fenn", "Galv", "Hulv", "Isk", "Jorv", "Kelv", "Lomm"),
    *("Murn", "Nolv", "Orv", "Pelm", "Quen", "Rusk", "Selv", "Torv", "Ulm", "Vesk", "Wend"),
    *("Yarv", "Zell", "Askr", "Brev", "Crov", "Drel", "Embr", "Frov", "Grel"),
)
_TAILS = (
    *("ora", "wick", "ano", "eby", "ique", "holt", "essa", "undo", "ari", "mere", "ello", "ford"),
    *("ith", "una", "stad", "ico", "ley", "anta", "by", "oro", "dal", "ette", "umi", "ton"),
    *("avo", "heim", "isa", "croft", "eno", "ary", "ulo", "mont"),
)
# The two lengths share no factor, so stepping through both at once meets every pair.
BRANDS = tuple(
    _HEADS[step % len(_HEADS)] + _TAILS[step % len(_TAILS)]
    for step in range(len(_HEADS) * len(_TAILS))
)
