"""Four years of one home's electricity, minute by minute: UCI 235, doi:10.24432/C58K54.

Collected by Hebrail and Berard. CC BY 4.0.
"""

import zipfile

import pandas as pd

from cpslib.datasets.download import DataSource

MEMBER = "household_power_consumption.txt"
SOURCE = DataSource(
    "household_power/household_power_consumption.zip",
    "https://archive.ics.uci.edu/static/public/235/"
    "individual+household+electric+power+consumption.zip",
    "4259c9d7ece5dbee9ab8d53682baac68d791c864f0f64a52b4043cb3b90894b7",
    members=MEMBER,
)
SUB_METERS = {
    "Sub_metering_1": "kitchen",
    "Sub_metering_2": "laundry room",
    "Sub_metering_3": "water heater and air conditioner",
}
COLUMNS = ["Global_active_power", "Global_reactive_power", "Voltage", "Global_intensity"]
COLUMNS += list(SUB_METERS)


def load_household(n_rows: int | None = None) -> pd.DataFrame:
    """Load the household's readings.

    Args:
        n_rows: The number of minutes to read from the start. By default, all 2,075,259.

    Returns:
        The seven `COLUMNS`, indexed by time, with NaN for a missing reading. Power is in
        kilowatts, voltage in volts, intensity in amperes and a sub-meter in watt-hours.
    """
    file = SOURCE.fetch_file()
    dtypes = {"Date": "category", "Time": "category"} | dict.fromkeys(COLUMNS, "float64")
    with zipfile.ZipFile(file) as archive, archive.open(MEMBER) as stream:
        table = pd.read_csv(stream, sep=";", na_values="?", dtype=dtypes, nrows=n_rows)
    # Parsing each distinct day and time of day once is far faster than parsing every row.
    date = table["Date"].cat
    time = table["Time"].cat
    days = pd.to_datetime(date.categories, format="%d/%m/%Y")[date.codes]
    times = days + pd.to_timedelta(time.categories)[time.codes]
    return table[COLUMNS].set_axis(times.rename("time"))
