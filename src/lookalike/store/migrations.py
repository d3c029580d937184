"""The formats of the three databases. Add a migration at the end; never edit a released one."""

CATALOG = [
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
    INSERT INTO settings VALUES ('identity', hex(randomblob(8))), ('generation', 0);

    CREATE TABLE roots (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE);

    -- Subfolders that were seen to lie on another disk.
    CREATE TABLE mounts (
        root INTEGER NOT NULL REFERENCES roots,
        path BLOB NOT NULL,
        PRIMARY KEY (root, path)
    ) WITHOUT ROWID;

    CREATE TABLE contents (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hash BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        sketch BLOB NOT NULL
    );
    CREATE INDEX contents_by_size ON contents (size);

    CREATE TABLE files (
        root INTEGER NOT NULL REFERENCES roots,
        path BLOB NOT NULL,
        size INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        changed INTEGER NOT NULL,
        content INTEGER REFERENCES contents,
        offline INTEGER NOT NULL DEFAULT 0,  -- 1: could not be reached, 2: its disk is gone
        failure TEXT,
        extras TEXT,  -- the decoders that were installed when it failed
        PRIMARY KEY (root, path)
    ) WITHOUT ROWID;
    CREATE INDEX files_by_content ON files (content);
    CREATE INDEX failed_files ON files (root) WHERE failure IS NOT NULL;

    -- A whole frame (tile = 0), or one tile of it (tile = the tiles' side).
    CREATE TABLE views (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        content INTEGER NOT NULL REFERENCES contents ON DELETE CASCADE,
        frame INTEGER NOT NULL,
        tile INTEGER NOT NULL,
        x INTEGER NOT NULL,
        y INTEGER NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        UNIQUE (content, tile, frame, x, y)
    );

    CREATE TABLE descriptions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        view INTEGER NOT NULL REFERENCES views ON DELETE CASCADE,
        version TEXT NOT NULL,
        vector BLOB NOT NULL,
        leaves BLOB NOT NULL,
        UNIQUE (view, version)
    )
    """
]

THUMBNAILS = ["CREATE TABLE thumbnails (hash BLOB PRIMARY KEY, jpeg BLOB NOT NULL)"]

LABELS = [
    """
    CREATE TABLE labels (
        category TEXT NOT NULL,
        hash BLOB NOT NULL,
        box TEXT NOT NULL,  -- X,Y,W,H, or empty for the whole image
        positive INTEGER NOT NULL,
        path BLOB NOT NULL,  -- where the image was last seen
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        sketch BLOB NOT NULL,
        PRIMARY KEY (category, hash, box)
    )
    """
]
