"""Results for people: tables, pages and spreadsheets."""
