def published_table(dataset, tables):
    import pandas as pd
    return pd.DataFrame()
