"""What the tables share. Each group of them is declared in its own file, on `metadata`.

A change to any table needs a revision in `migrations/versions`, and `REVISION` set to it.
"""

from sqlalchemy import BigInteger, Integer, MetaData, Text

REVISION = "3"

metadata = MetaData()

# Compared and sorted by its bytes in both databases.
Name = Text().with_variant(Text(collation="C"), "postgresql")
# As a table's primary key, it numbers the rows in the order of their arrival.
Serial = BigInteger().with_variant(Integer(), "sqlite")
