"""A list, a click and an order may each name one product in another way."""

from intently.storage.database.catalog_tables import CatalogTables


class Products(CatalogTables):
    """Look-ups of one id at a time, whose cost does not grow with the catalog."""

    def product_of(self, name: str) -> str:
        found = self._db.execute(
            """SELECT coalesce(
                   (SELECT product FROM items WHERE id = ?1),
                   (SELECT product FROM items WHERE product = ?1),
                   (SELECT product FROM names JOIN items ON id = item WHERE name = ?1),
                   (SELECT product FROM deleted WHERE id = ?1),
                   ?1)""",
            (name,),
        )
        return str(found.fetchone()[0])

    def names_of(self, product: str) -> list[str]:
        """Its own id, its variants' and their aliases."""
        found = self._db.execute(
            """SELECT ?1 UNION SELECT id FROM items WHERE product = ?1
               UNION SELECT name FROM names JOIN items ON id = item WHERE product = ?1
               UNION SELECT id FROM deleted WHERE product = ?1""",
            (product,),
        )
        return [name for (name,) in found]
