-- What a client has used of its day's allowance: lists (`test` is empty), and a test's visitors.
CREATE TABLE allowances (
    client INTEGER NOT NULL, test TEXT NOT NULL, used INTEGER NOT NULL, PRIMARY KEY (client, test)
) WITHOUT ROWID;
-- Clients that are spared the allowance.
CREATE TABLE proxies (client INTEGER PRIMARY KEY);

-- A list past its client's allowance is kept, since the shop's own order may still follow from it.
ALTER TABLE lists ADD counted INTEGER NOT NULL DEFAULT 1;
ALTER TABLE clicks ADD counted INTEGER NOT NULL DEFAULT 1;
ALTER TABLE claims ADD counted INTEGER NOT NULL DEFAULT 1;
ALTER TABLE purchases ADD counted INTEGER NOT NULL DEFAULT 1;
DROP TRIGGER count_served;
CREATE TRIGGER count_served AFTER INSERT ON lists WHEN new.counted BEGIN
    UPDATE tallies
    SET served = served + 1, shown = shown + new.shown, reported = reported + new.reported
    WHERE id = new.tally;
END;
DROP TRIGGER count_shown;
CREATE TRIGGER count_shown AFTER UPDATE OF shown, reported ON lists WHEN new.counted BEGIN
    UPDATE tallies
    SET shown = shown + new.shown - old.shown, reported = reported + new.reported - old.reported
    WHERE id = new.tally;
END;

-- With the time in them, a purchase finds its last click without reading the others.
DROP INDEX clicks_by_visitor;
DROP INDEX clicks_by_customer;
CREATE INDEX clicks_by_visitor ON clicks (visitor, product, time);
CREATE INDEX guests_clicks ON clicks (visitor, product, time) WHERE customer IS NULL;
CREATE INDEX clicks_by_customer ON clicks (customer, product, time) WHERE customer IS NOT NULL
