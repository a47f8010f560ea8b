-- It hides the view, which the asset's summary, the manifest and the checks would each work out.
CREATE OR REPLACE TEMP TABLE score_breakdown AS FROM state.main.score_breakdown;
DROP TABLE IF EXISTS temp.vendor_scores;
