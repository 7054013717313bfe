"""What there is to know about one platform's product export. The readers name no platform."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# For a field, the names of its column, best first. Names and words are compared by their letters
# and digits, in lower case.
Names = Mapping[str, tuple[str, ...]]
# True of a row if, for one of the mappings, each field holds one of its words. "" is an empty cell.
When = tuple[Mapping[str, tuple[str, ...]], ...]


@dataclass(frozen=True, slots=True)
class Platform:
    """`IN_ANY_EXPORT` are always read. Besides an item's fields, `names` may have:

    - `published`, `status`, `visibility`, `purchasable`: a no in any takes the item off sale.
    - `stock`: a quantity, or a word such as InStock. It counts where there is no `available`.
    - `sku`, `barcode`, `product_id`, `variant_id`: aliases.
    - `discount`, `discount_percent`, `surcharge`, `on_sale`, `sale_period`: what changes a price.
    - `variants`: a product's list of its variants' SKUs. `variant_image`: a variant's own image.
    - `options`: several attributes in one cell. `product_type`: also stands in for a category.
    - `short_description`: stands in for an empty `description`.
    - `store_view`: a row that has one is left out, if its item also has a row without.
    - any field that a `When` or a template reads.
    """

    name: str | None
    # A file is this export if it has a column from each group.
    marks: tuple[tuple[str, ...], ...]
    names: Names
    # A table keeps its other columns as attributes. Of an export, only known columns are read.
    is_table: bool = False

    # Recognising and refusing
    # A file is also this export if, for each pattern, all the cells of some column match it.
    cell_marks: tuple[str, ...] = ()
    # Without these fields the file is refused, and `cause` says why they may be missing.
    needs: tuple[str, ...] = ()
    cause: str = ""
    # If set, the file is always refused with this cause.
    refused: str = ""
    # If set, a file in which nothing can be bought is refused with this cause.
    nothing_on_sale: str = ""

    # Rows
    short_rows: bool = False  # a row may end before the header does
    left_out: Mapping[str, When] = field(default_factory=dict)  # by reason
    # How a variant's row names its product:
    # - parent: in `group_id`, unless the product lists it in `variants`.
    # - id: it repeats the product's id.
    # - above: it does not, and follows the product's row.
    link: Literal["parent", "id", "above"] = "parent"
    parent_by_sku: bool = False  # unless it is written id:12; likewise its cross-sells
    variant: When = ()  # by default, the rows that have a parent
    # The product has no row of its own: its first variant's row describes it too.
    shared_row: bool = False
    # The product has no row of its own: each variant's row describes it in full.
    whole_variants: bool = False
    # Where a variant has no id of its own: whether its SKU is one. Otherwise its options are.
    sku_is_id: bool = True

    # Availability
    # For a field, its words for yes and no, which outrank the usual ones.
    words: Mapping[str, Mapping[str, bool]] = field(default_factory=dict)
    never_sold_out: When = ()
    stock_on_product: When = ()  # its variants draw on the product's stock

    # Cells
    separators: Mapping[str, str] = field(default_factory=dict)  # for a list, a pattern; else ","
    levels: str = ">"  # the pattern between the levels of a category
    no_category: str = ""  # the pattern of a part of a path that says nothing
    repeated: Mapping[str, str] = field(default_factory=dict)  # a list's further columns: a pattern
    # The names of an option's two columns, with # for its number.
    option_names: tuple[str, ...] = ()
    option_values: tuple[str, ...] = ()
    no_option: str = ""  # the option value of a product that has none
    options_in: str = "options"  # the field that holds a variant's options in one cell
    pairs: str = ""  # the pattern of a name and a value in such a cell
    attribute_columns: str = ""  # the pattern of such a column; its group is the attribute's name
    # For a field, how it is made from others, unless it is a whole URL already.
    templates: Mapping[str, str] = field(default_factory=dict)
    apostrophes: bool = False  # before what a spreadsheet would take for a number or a formula
    escaped_lines: bool = False  # a description's line breaks are written \n
    html: bool = False  # & is written &amp;
    # The file says all of each item's price, so one with no column for sales has none.
    whole_prices: bool = False
