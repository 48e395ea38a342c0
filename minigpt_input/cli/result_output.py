"""Printing the tables that a notebook would show."""

from minigpt_input.cli.output import print_table
from minigpt_input.measure.reports import Tabular


def print_tables(result: Tabular) -> None:
    for table in result.tables():
        print(table.title)
        print_table(table.header, table.rows, table.text_columns)
        for note in table.notes:
            print(note)
