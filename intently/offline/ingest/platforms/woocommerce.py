"""WooCommerce's export. It translates its column names, but not words such as `variation`."""

from dataclasses import replace

from intently.offline.ingest.platforms.platform import Names, Platform

# From WooCommerce's translations and from real exports: Croatian, Danish, Dutch, Finnish, French,
# German, Hungarian, Italian, Norwegian, Polish, Portuguese (Portugal and Brazil), Russian, Spanish
# and Swedish. Names that equal the English are left out.
TRANSLATIONS: Names = {
    "item_id": (
        "Azonosító", "Identyfikator",
    ),
    "type": (
        "Vrsta", "Típus", "Tipo", "Typ", "Laji", "Rodzaj", "Тип",
    ),
    "sku": (
        "Cikkszám", "Varenummer", "Artikelnummer", "Tuotetunnus (SKU)", "UGS", "Produktnummer",
        "REF", "Артикул",
    ),
    "barcode": (
        "GTIN, UPC, EAN ili ISBN", "GTIN, UPC, EAN, o ISBN", "GTIN, UPC, EAN eller ISBN",
        "GTIN, UPC, EAN oder ISBN", "GTIN, UPC, EAN o ISBN", "GTIN, UPC, EAN ou ISBN",
        "GTIN, UPC, EAN of ISBN", "GTIN, UPC, EAN lub ISBN",
    ),
    "title": (
        "Naziv", "Név", "Nome", "Navn", "Nombre", "Nimi", "Nom", "Naam", "Nazwa", "Namn", "Имя",
    ),
    "description": (
        "Opis", "Leírás", "Descrizione", "Beskrivelse", "Beschreibung", "Descripción", "Kuvaus",
        "Beschrijving", "Descrição", "Beskrivning", "Описание",
    ),
    "short_description": (
        "Kratki opis", "Rövid leírás", "Breve descrizione", "Kort beskrivelse", "Kurzbeschreibung",
        "Descripción corta", "Lyhyt kuvaus", "Description courte", "Korte beschrijving",
        "Krótki opis", "Descrição curta", "Descrição breve", "Kort beskrivning",
        "Краткое описание", "Короткое описание",
    ),
    "cross_sells": (
        "Cross-sell", "Cross-Sells (Querverkäufe)", "Ventas cruzadas", "Ventes croisées",
        "Venda cruzada", "Vendas cruzadas", "Krydssalg", "Kryssalg", "Korsförsäljning",
        "Ristiinmyynti", "Sprzedaż krzyżowa", "Produkty sprzedaży krzyżowej", "Кросселы",
    ),
    "published": (
        "Objavljeno", "Közzétéve", "Pubblicato", "Udgivet", "Veröffentlicht", "Publicado",
        "Julkaistu", "Publié", "Publisert", "Gepubliceerd", "Opublikowano", "Publicerad",
        "Опубликован",
    ),
    "visibility": (
        "Vidljivost u katalogu", "Látható a katalógusban", "Visibilità nel catalogo",
        "Synlighed i katalog (shoppens frontend)", "Sichtbarkeit im Katalog",
        "Visibilidad en el catálogo", "Näkyvyys tuoteluettelossa", "Visibilité dans le catalogue",
        "Synlighet i katalogen", "Zichtbaarheid in catalogus", "Widoczność w katalogu",
        "Visibilidade no catálogo", "Synlighet i katalog", "Видимость в каталоге",
    ),
    "sale_starts": (
        "Datum početka sniženja", "Akciós ár első napja", "Data di partenza del prezzo in saldo",
        "Den dato hvor tilbudsprisen starter", "Datum, an dem der Angebotspreis beginnt",
        "Día en que empieza el precio rebajado", "Alennuksen aloituspäivä",
        "Date de début de promo", "Startdato for tilbudspris", "Startdatum actieprijs",
        "Data rozpoczęcia promocji", "Data de início do preço promocional",
        "Datum när reapriset börjar", "Дата начала действия продажной цены",
        "Datum, an dem Angebotspreis beginnt",
    ),
    "sale_ends": (
        "Datum kraja sniženja", "Akciós ár utolsó napja", "Data in cui termina l'offerta",
        "Den dato hvor tilbudsprisen slutter", "Datum, an dem der Angebotspreis endet",
        "Día en que termina el precio rebajado", "Alennuksen päättymispäivä",
        "Date de fin de promo", "Sluttdato for tilbudspris", "Einddatum actieprijs",
        "Data zakończenia promocji", "Data de término do preço promocional",
        "Datum när reapriset upphör", "Дата окончания действия продажной цены",
        "Datum, an dem Angebotspreis endet",
    ),
    "available": (
        "Na zalihi?", "Raktáron?", "På lager?", "Vorrätig?", "¿Existencias?", "Varasto?",
        "En stock ?", "Op voorraad?", "W magazynie?", "Em stock?", "I lager?", "В наличии?",  # noqa: RUF001
        "Em estoque?", "¿En inventario?",
    ),
    "sale_price": (
        "Rasprodajna cijena", "Akciós ár", "Prezzo in offerta", "Tilbudspris", "Angebotspreis",
        "Precio rebajado", "Alennettu hinta", "Tarif promo", "Actieprijs", "Cena promocyjna",
        "Preço promocional", "Reapris", "Цена распродажи",
    ),
    "price": (
        "Normalna cijena", "Normál ár", "Prezzo di listino", "Normalpris", "Regulärer Preis",
        "Precio normal", "Normaali hinta", "Tarif régulier", "Ordinær pris", "Reguliere prijs",
        "Cena", "Preço normal", "Ordinarie pris", "Базовая цена", "Preço",
    ),
    "category": (
        "Kategorije", "Kategória", "Categorie", "Kategorier", "Kategorien", "Categorías", "Osastot",
        "Catégories", "Categorieën", "Kategorie", "Categorias", "Категории",
    ),
    "tags": (
        "Oznake", "Címkék", "Tag", "Schlagwörter", "Etiquetas", "Avainsanat", "Étiquettes",
        "Stikkord", "Znaczniki", "Etiketter", "Метки",
    ),
    "image_url": (
        "Slike", "Képek", "Immagine", "Billeder", "Bilder", "Imágenes", "Kuvat", "Afbeeldingen",
        "Obrazki", "Imagens", "Изображения",
    ),
    "group_id": (
        "Glavni", "Szülő", "Genitore", "Overordnet", "Übergeordnetes Produkt", "Superior",
        "Ylempi taso", "Forelder", "Hoofd", "Nadrzędny", "Pai", "Överordnad", "Родительский",
        "Ascendente",
    ),
    "brand": (
        "Brendovi", "Márkák", "Marchi", "Varemærker", "Marken", "Marcas", "Brändit", "Marques",
        "Merker", "Merken", "Marki", "Varumärken",
    ),
    "option_name": (
        "Atribut # ime", "Tulajdonság neve #", "Nome dell'attributo #", "Egenskab # navn",
        "Attribut # Name", "Nombre del atributo #", "Ominaisuus # nimi", "Nom de l'attribut #",
        "Attributt # navn", "Attribuut # naam", "Nazwa atrybutu #", "Atributo # nome",
        "Attribut # namn", "Имя атрибута #", "Nome do atributo #",
    ),
    "option_value": (
        "Atribut # vrijednosti", "Tulajdonság (#) értéke(i)", "Valore dell'attributo #",
        "Egenskab # værdi(er)", "Attribut # Wert(e)", "Valor(es) del atributo #",
        "Ominaisuus # arvo(t)", "Valeur(s) de l'attribut #", "Attributt # verdi(er)",
        "Attribuut # waarde(n)", "Wartości atrybutu #", "Atributo # valor(es)",
        "Attribut # värde(n)", "Значение(-я) аттрибута(-ов) #", "Valores do atributo #",
    ),
}  # fmt: skip

_VISIBILITY = ("visibility in catalog", "visibility in catalogue")
_ENGLISH: Names = {
    "item_id": ("id",),
    "type": (),
    "sku": (),
    "barcode": ("GTIN, UPC, EAN, or ISBN",),
    "title": ("name",),
    "description": (),
    "short_description": (),
    "cross_sells": (),
    "category": ("categories",),
    "brand": ("brands",),
    "tags": (),
    "published": (),
    "visibility": _VISIBILITY,
    # It already weighs the quantity, whether that is tracked, and backorders.
    "available": ("in stock?",),
    "price": ("regular price",),
    "sale_price": (),
    "sale_starts": ("date sale price starts",),
    "sale_ends": ("date sale price ends",),
    "image_url": ("images",),
    "group_id": ("parent",),
    "url": ("permalink",),
}
_NAMES = {field: (*names, *TRANSLATIONS.get(field, ())) for field, names in _ENGLISH.items()}
# A file written for WooCommerce's importer has no ids yet.
_NAMES["item_id"] += ("sku", *TRANSLATIONS["sku"])
_KINDS = ("", "virtual", "downloadable", "downloadablevirtual", "virtualdownloadable")

WOOCOMMERCE = Platform(
    "WooCommerce products",
    (("type",), ("parent", *_VISIBILITY), ("regular price", "in stock?")),
    _NAMES,
    # It exports in batches, and adds the columns for attributes as it meets them.
    short_rows=True,
    parent_by_sku=True,
    variant=({"type": tuple(f"{of}variation{k}" for of in ("", "subscription") for k in _KINDS)},),
    words={
        # Of the other states, 0 is private and -1 a draft. This one is pending review.
        "published": {"2": False},
        "visibility": {"visible": True, "catalog": True, "search": False, "hidden": False},
    },
    option_names=("attribute # name", *TRANSLATIONS["option_name"]),
    option_values=("attribute # value(s)", "attribute # value", *TRANSLATIONS["option_value"]),
    apostrophes=True,
    escaped_lines=True,
    html=True,
)
WOOCOMMERCE_TRANSLATED = replace(
    WOOCOMMERCE,
    marks=(
        ("type", *TRANSLATIONS["type"]),
        TRANSLATIONS["visibility"] + TRANSLATIONS["available"],
        TRANSLATIONS["visibility"] + TRANSLATIONS["published"],
    ),
    cell_marks=(
        r"(simple|variable|variation|grouped|external|bundle|composite|\S*subscription\S*)(, .*)?",
        r"visible|catalog|search|hidden",
    ),
    needs=("type", "title", "published", "available", "price"),
    cause=(
        "its column names are in a language or wording that Intently lacks, or some columns were "
        "not exported. Set your WordPress profile's language to English, and export all columns"
    ),
)
