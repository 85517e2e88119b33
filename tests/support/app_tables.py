"""An app's own database, and a model fitted from it."""

from datetime import UTC, datetime, timedelta
from itertools import count

import sqlalchemy as sa

import placewalk


class AppTables:
    def __init__(self, url, model):
        self.url, self.model, self._numbers = url, model, count(1)
        self._start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
        self.engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
        self.run("CREATE TABLE checkins (id integer PRIMARY KEY, user_id text, venue_id text, created_at timestamptz)")
        self.run("CREATE TABLE venues (id text, lat float, lon float, name text, category text, closed boolean)")
        self.run("CREATE TABLE feedback (user_id text, venue_id text, kind text, value float)")
        for number, venue in enumerate("abcd"):
            self.run(f"INSERT INTO venues VALUES ('{venue}', 40.70{number}, -74.0, 'Café {venue}', 'Cafe', false)")
        self.run("INSERT INTO venues VALUES ('home', 40.71, -74.0, 'Chez Ann', 'Home (private)', false)")
        for user, venues in {"ann": "a b home", "bob": "a c", "cat": "c d"}.items():
            for venue in venues.split():
                self.check_in(user, venue)
        self.fit()

    def fit(self):
        placewalk.fit(placewalk.load(f"{self.url}#checkins", venues=f"{self.url}#venues"), "nearby").save(self.model)

    def run(self, statement):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(statement)

    def check_in(self, user, venue, id=None, connection=None):
        """Each is a second after the one before. Returns its time."""
        number = next(self._numbers)
        time = (self._start + timedelta(seconds=number)).isoformat()
        row = f"{id or number}, {f'{user!r}' if user else 'NULL'}, '{venue}', '{time}'"
        (connection.exec_driver_sql if connection else self.run)(f"INSERT INTO checkins VALUES ({row})")
        return time

    def close(self):
        self.engine.dispose()
