"""WooCommerce's column names in other languages, from its translations and from real exports.

Croatian, Danish, Dutch, Finnish, French, German, Hungarian, Italian, Norwegian, Polish, Portuguese
(Portugal and Brazil), Russian, Spanish and Swedish. Names that equal the English are left out.
"""

from intently.offline.ingest.platforms.platform import Names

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
