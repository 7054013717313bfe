-- People appear only as pseudonyms. Every row has a natural key, so filing it again changes nothing.

-- How far the archive has been read, and which erasures have been applied.
CREATE TABLE state (position INTEGER NOT NULL, imports TEXT NOT NULL, erasures TEXT NOT NULL);
INSERT INTO state VALUES (0, '[]', '');

-- These name nobody, and stay. A click is added only when it leaves `clicks`.
CREATE TABLE tallies (
    id INTEGER PRIMARY KEY,
    day INTEGER NOT NULL, placement TEXT NOT NULL, test TEXT NOT NULL, arm TEXT NOT NULL,
    served INTEGER NOT NULL DEFAULT 0,
    shown INTEGER NOT NULL DEFAULT 0,
    reported INTEGER NOT NULL DEFAULT 0, -- known as shown by more than a click
    clicks INTEGER NOT NULL DEFAULT 0,
    bought INTEGER NOT NULL DEFAULT 0,
    revenue REAL NOT NULL DEFAULT 0,
    UNIQUE (day, placement, test, arm)
);

-- Lists that can still be clicked. `member` is the visitor, in a split test.
CREATE TABLE lists (
    id BLOB NOT NULL UNIQUE, time INTEGER NOT NULL, expires INTEGER NOT NULL,
    tally INTEGER NOT NULL, items BLOB NOT NULL, member BLOB,
    shown INTEGER NOT NULL, reported INTEGER NOT NULL
);
CREATE INDEX lists_by_expiry ON lists (expires);
CREATE TRIGGER count_served AFTER INSERT ON lists BEGIN
    UPDATE tallies
    SET served = served + 1, shown = shown + new.shown, reported = reported + new.reported
    WHERE id = new.tally;
END;
CREATE TRIGGER count_shown AFTER UPDATE OF shown, reported ON lists BEGIN
    UPDATE tallies
    SET shown = shown + new.shown - old.shown, reported = reported + new.reported - old.reported
    WHERE id = new.tally;
END;

-- Clicks, and with no item reports of a showing, whose list may still be on its way.
CREATE TABLE claims (
    filed INTEGER NOT NULL, list BLOB NOT NULL,
    item TEXT, time INTEGER, visitor BLOB, customer BLOB
);

CREATE TABLE clicks (
    id INTEGER PRIMARY KEY, list BLOB NOT NULL, product TEXT NOT NULL, time INTEGER NOT NULL,
    tally INTEGER NOT NULL, member BLOB, visitor BLOB NOT NULL, customer BLOB,
    UNIQUE (list, product)
);
CREATE INDEX clicks_by_time ON clicks (time);
CREATE INDEX clicks_by_visitor ON clicks (visitor, product);
CREATE INDEX clicks_by_customer ON clicks (customer, product) WHERE customer IS NOT NULL;

-- Every purchase, since a split test compares them all. `source` is the import, or null while
-- only a page has told of it; `page` is that page's visitor. `product` is null once it is tallied.
CREATE TABLE purchases (
    key INTEGER PRIMARY KEY, time INTEGER NOT NULL, product TEXT, amount REAL NOT NULL, list BLOB,
    visitor BLOB NOT NULL, customer BLOB, page BLOB, source INTEGER
);
CREATE INDEX purchases_by_time ON purchases (time);

-- The browsers that a customer was logged in with.
CREATE TABLE logins (
    customer BLOB NOT NULL, visitor BLOB NOT NULL, time INTEGER NOT NULL,
    PRIMARY KEY (customer, visitor)
) WITHOUT ROWID;
CREATE INDEX logins_by_time ON logins (time);

-- The visitors in each split test, since their first list.
CREATE TABLE members (
    test TEXT NOT NULL, member BLOB NOT NULL, arm TEXT NOT NULL, time INTEGER NOT NULL,
    PRIMARY KEY (test, member)
) WITHOUT ROWID;
CREATE INDEX members_by_time ON members (time)
